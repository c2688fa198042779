# @package _global_
defaults: [a3c_sc2_sim, _self_]
algo:
  lr: 1.0e-3
  epochs: 2
  minibatch_size: 128
  envs_per_update: null
  normalize_observations: false
