# @package _global_
# A3C as Pathak et al. (2017) ran it: four small convolutions, an LSTM, rollouts of 20 steps, clipped
# rewards and curiosity. It keeps our batches of environments and our learning rate.
defaults:
  - override /env: mspacman
  - override /algo: a3c
  - override /network: universe_lstm

env:
  reward_clip: 1.0
network:
  init: fan_in
algo:
  unroll: 20
  envs_per_update: 8
  normalize_returns: false
  whitening: null
  curiosity: {enabled: true}
