# @package _global_
env:
  default_steps: 100_000
