# @package _global_
defaults: [ppo_continuous]
