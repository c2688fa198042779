# @package _global_
env:
  reward_scale: 0.1
algo:
  lr: 2.0e-3
  entropy: 0.001
