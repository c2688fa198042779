# @package _global_
# A point alone has 7 nats of entropy, so its weight is small.
algo:
  lr: 2.0e-3
  optimizer:
    epsilon: 1.0e-7
  gamma: 0.95
  gae_lambda: 0.9
  total_envs: 16
  envs_per_update: 8
  unroll: 16
  entropy: 1.0e-4
