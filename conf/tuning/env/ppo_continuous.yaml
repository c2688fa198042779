# @package _global_
# Shared by PPO's control tasks, whose returns are in the hundreds.
env:
  reward_scale: 0.1
