# @package _global_
defaults: [ppo_sc2_sim, _self_]

algo:
  total_envs: 8  # each is a process of the game
