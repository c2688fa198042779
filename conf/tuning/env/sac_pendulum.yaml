# @package _global_
defaults: [ddpg_pendulum, _self_]
env:
  default_steps: 20_000
algo:
  gamma: 0.98
  tau: 0.02
  warmup_steps: 1000
