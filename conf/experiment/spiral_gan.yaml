# @package _global_
# A first look at the gan reward, in about a minute. The default budget paints far better.
defaults:
  - override /env: paint_mnist
  - override /algo: spiral

total_steps: 80_000
eval:
  every_steps: null
  episodes: 512
