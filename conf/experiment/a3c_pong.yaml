# @package _global_
# A3C on Pong without sticky actions.
defaults:
  - override /env: pong
  - override /algo: a3c

env:
  sticky: 0.0
total_steps: 2_800_000
max_seconds: 1350
eval:
  every_steps: null
  episodes: 30
