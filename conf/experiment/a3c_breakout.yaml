# @package _global_
# An hour of Breakout, with the defaults.
defaults:
  - override /env: breakout
  - override /algo: a3c

max_seconds: 3600
eval:
  every_steps: null
  episodes: 30
