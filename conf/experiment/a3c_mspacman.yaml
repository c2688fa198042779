# @package _global_
# A3C on Ms. Pac-Man without sticky actions, with the settings of release 3c4bc95.
defaults:
  - override /env: mspacman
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
total_steps: 2_500_000
eval:
  every_steps: null
  episodes: 30
