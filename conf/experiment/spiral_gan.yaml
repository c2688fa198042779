# @package _global_
# The gan results of docs/results.md. Add algo.conditional=false for the other one.
defaults:
  - override /env: paint_mnist
  - override /algo: spiral

total_steps: 80_000
eval:
  every_steps: null
  episodes: 512
