# @package _global_
env:
  default_steps: 40_000
