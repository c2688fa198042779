# @package _global_
# Shared by A3C's continuous control tasks.
env:
  reward_scale: 0.1
algo:
  unroll: 16
  entropy: 0.0
  normalize_advantages: true
  normalize_observations: true
