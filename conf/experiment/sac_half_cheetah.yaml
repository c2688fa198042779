# @package _global_
# A short run of SAC on HalfCheetah.
defaults:
  - override /env: half_cheetah
  - override /algo: sac
total_steps: 120_000
eval:
  every_steps: 20_000
