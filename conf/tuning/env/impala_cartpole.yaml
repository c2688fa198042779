# @package _global_
defaults: [a3c_cartpole, _self_]
algo:
  batch_size: 8
  envs_per_update: null
