# @package _global_
# This network is cheap, and has to learn each place on its own: larger batches, and more exploring.
algo:
  lr: 1.0e-3
  total_envs: 64
  envs_per_update: 32
  unroll: 8
  entropy: 1.0e-3
