# @package _global_
defaults: [impala_sc2_sim]
