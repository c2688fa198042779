# @package _global_
# SAC's HalfCheetah result of docs/results.md.
defaults:
  - override /env: half_cheetah
  - override /algo: sac
total_steps: 120_000
eval:
  every_steps: 20_000
