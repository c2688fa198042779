# @package _global_
defaults: [a3c_sc2_sim_atari_net, _self_]

algo:
  total_envs: 8  # each is a process of the game
