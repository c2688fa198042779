# @package _global_
defaults: [ddpg_auto]
