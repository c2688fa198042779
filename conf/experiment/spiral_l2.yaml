# @package _global_
# A first look at the l2 reward. It suits env=paint_shapes.
defaults:
  - override /env: paint_mnist
  - override /algo: spiral

algo:
  reward: l2
total_steps: 80_000
eval:
  every_steps: null
  episodes: 512
