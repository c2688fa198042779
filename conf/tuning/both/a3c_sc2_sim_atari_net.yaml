# @package _global_
# This network is cheap, and has to learn each place on its own: larger batches, and more exploring.
algo:
  lr: 1.0e-3
  default_num_envs: 32
  unroll: 8
  entropy: 1.0e-3
