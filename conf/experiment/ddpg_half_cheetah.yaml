# @package _global_
# A short run of DDPG on HalfCheetah.
defaults:
  - override /env: half_cheetah
  - override /algo: ddpg

total_steps: 150_000
eval:
  every_steps: 25_000
