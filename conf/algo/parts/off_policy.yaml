# @package _global_
# What DDPG, TD3 and SAC share. algo.lr is the actor's learning rate.
defaults: [replay, _self_]

algo:
  critic_lr: ${.lr}  # the critics' learning rate
  critic_weight_decay: 0.0  # an L2 penalty on the critics' weights
  normalize_observations: true  # true standardises observations, except images, by running statistics
