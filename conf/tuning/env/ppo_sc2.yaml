# @package _global_
defaults: [ppo_sc2_sim]
