# @package _global_
# In frames of 42 pixels, the default, the ball is a faint smear. These are twice as wide.
defaults:
  - override /env: breakout
  - override /algo: a3c

network:
  frame_size: 84
  convs: [[16, 8, 4], [32, 4, 2], [32, 3, 1]]
algo:
  lr: 1.0e-3
  total_envs: 32
  envs_per_update: 16
  gae_lambda: 0.75
max_seconds: 3600
eval:
  every_steps: null
  episodes: 30
