# @package _global_
# The simulated MoveToBeacon results of docs/results.md. Name a network or an algorithm too.
defaults:
  - override /env: sc2_sim

total_steps: 200_000
eval:
  every_steps: null
  episodes: 32
