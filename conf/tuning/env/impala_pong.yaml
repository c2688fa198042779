# @package _global_
defaults: [impala_atari]
