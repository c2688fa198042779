# @package _global_
# A3C on Pong without sticky actions, with clipped rewards and no whitening.
defaults:
  - override /env: pong
  - override /algo: a3c

env:
  sticky: 0.0
network: {dense: 128}
algo:
  lr: 1.0e-3
  optimizer: {momentum: 0.9}
  total_envs: 32
  envs_per_update: 16
  unroll: 10
  normalize_returns: false
  whitening: null
total_steps: 2_800_000
max_seconds: 1350
eval:
  every_steps: null
  episodes: 30
