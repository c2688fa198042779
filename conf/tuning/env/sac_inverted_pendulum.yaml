# @package _global_
defaults: [ddpg_inverted_pendulum]
