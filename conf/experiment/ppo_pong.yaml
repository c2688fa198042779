# @package _global_
# PPO's Pong result of docs/results.md.
defaults:
  - override /env: pong
  - override /algo: ppo
env:
  sticky: 0.0
total_steps: 1_000_000
eval:
  every_steps: null
  episodes: 16
