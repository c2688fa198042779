# @package _global_
# What DDPG, TD3 and SAC share. algo.lr is the actor's rate.
defaults: [replay, _self_]

algo:
  critic_lr: ${.lr}
  critic_weight_decay: 0.0
