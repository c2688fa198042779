# @package _global_
defaults: [a3c_sc2_sim]
