# @package _global_
defaults: [feudal_sc2_sim]
