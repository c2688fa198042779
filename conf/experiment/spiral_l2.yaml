# @package _global_
# The l2 results of docs/results.md. Name env=paint_shapes for the other one.
defaults:
  - override /env: paint_mnist
  - override /algo: spiral

algo:
  reward: l2
total_steps: 80_000
eval:
  every_steps: null
  episodes: 512
