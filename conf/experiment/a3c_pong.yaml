# @package _global_
# The Pong result of docs/results.md.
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
