# @package _global_
algo:
  default_num_envs: 8
  epochs: 3
  batch_size: 128
  entropy: 0.01
  anneal_entropy: true
