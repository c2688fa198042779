# @package _global_
defaults: [ddpg_pendulum, _self_]
env:
  default_steps: 20_000
