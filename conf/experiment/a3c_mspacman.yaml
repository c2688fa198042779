# @package _global_
# A3C on Ms. Pac-Man without sticky actions, with the settings of release 3c4bc95.
defaults:
  - override /env: mspacman
  - override /algo: a3c

env:
  sticky: 0.0
network: {dense: 128}
algo: {unroll: 10, optimizer: {momentum: 0.9}, normalize_returns: false, whitening: null}
total_steps: 2_500_000
eval:
  every_steps: null
  episodes: 30
