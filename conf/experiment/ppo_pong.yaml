# @package _global_
# PPO on Pong without sticky actions.
defaults:
  - override /env: pong
  - override /algo: ppo
env:
  sticky: 0.0
total_steps: 1_000_000
eval:
  every_steps: null
  episodes: 16
