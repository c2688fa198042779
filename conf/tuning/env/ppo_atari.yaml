# @package _global_
algo:
  total_envs: 16
  epochs: 3
  minibatch_size: 256
  entropy: 0.01
  anneal_entropy: true
