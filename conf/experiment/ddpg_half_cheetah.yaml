# @package _global_
# The HalfCheetah result of docs/results.md.
defaults:
  - override /env: half_cheetah
  - override /algo: ddpg

total_steps: 150_000
eval:
  every_steps: 25_000
