# @package _global_
# A short chess run.
defaults:
  - override /env: chess
  - override /algo: td_leaf

total_steps: 5_000_000
eval:
  every_steps: 1_000_000
