# @package _global_
defaults: [ddpg_half_cheetah]
