# @package _global_
defaults: [a3c_hopper]
