# @package _global_
defaults: [a3c_continuous, _self_]

algo:
  lr: 3.0e-3
  gamma: 0.95
