# @package _global_
# The settings of Haarnoja et al. (2018), with the learned temperature, for any environment.
defaults:
  - override /algo: sac
  - override /network: mlp

network: {hidden: [256, 256], vector_activation: relu, layer_norm: false, init: fan_in}
algo:
  lr: 3.0e-4
  lr_schedule: constant
  optimizer: {name: adam, decay: 0.999}
  gamma: 0.99
  tau: 0.005
  batch_size: 256
  warmup_steps: 1000
  updates_per_step: 1.0
  n_step: 1
  delay: 1
  entropy: 1.0
  target_entropy: -1.0
  normalize_observations: false
  normalize_returns: false
