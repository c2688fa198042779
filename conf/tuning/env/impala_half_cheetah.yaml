# @package _global_
defaults: [a3c_half_cheetah]
