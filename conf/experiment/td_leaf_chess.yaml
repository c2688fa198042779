# @package _global_
# The chess result of docs/results.md.
defaults:
  - override /env: chess
  - override /algo: td_leaf

total_steps: 8_000_000
eval:
  every_steps: 1_000_000
