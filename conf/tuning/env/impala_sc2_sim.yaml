# @package _global_
defaults: [a3c_sc2_sim, _self_]

algo:
  envs_per_update: null
