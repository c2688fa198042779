# @package _global_
algo:
  lr: 2.0e-3
  optimizer:
    epsilon: 1.0e-7
  gae_lambda: 0.9
  default_num_envs: 4
  entropy: 1.0e-4
