# @package _global_
# The gan results of docs/results.md. Add algo.conditional=false for the other one.
defaults:
  - override /env: paint_mnist
  - override /algo: spiral

total_steps: 200_000
eval:
  every_steps: 50_000
  episodes: 512
