# @package _global_
# The Ms. Pac-Man result of docs/results.md.
defaults:
  - override /env: mspacman
  - override /algo: a3c

env:
  sticky: 0.0
total_steps: 2_500_000
eval:
  every_steps: null
  episodes: 30
