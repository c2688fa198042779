# @package _global_
defaults: [ddpg_reacher]
