# @package _global_
# The settings of Fujimoto et al. (2018), for any environment.
defaults:
  - override /algo: td3
  - override /network: mlp

network: {hidden: [400, 300], vector_activation: relu, layer_norm: false, init: fan_in}
algo:
  lr: 1.0e-3
  lr_schedule: constant
  optimizer: {name: adam, decay: 0.999}
  gamma: 0.99
  tau: 0.005
  batch_size: 100
  warmup_steps: 10_000
  updates_per_step: 1.0
  n_step: 1
  normalize_observations: false
  normalize_returns: false
