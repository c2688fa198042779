# @package _global_
defaults: [ppo_continuous, _self_]
algo:
  gamma: 0.95
