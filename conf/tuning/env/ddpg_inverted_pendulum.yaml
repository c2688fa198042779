# @package _global_
env:
  default_steps: 30_000
