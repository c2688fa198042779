# @package _global_
defaults: [a3c_sc2_sim, _self_]
algo:
  lr: 1.0e-3
  epochs: 2
  batch_size: 64
  normalize_observations: false
