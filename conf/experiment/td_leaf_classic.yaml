# @package _global_
# TD-Leaf as it was first built for chess: dense features, wide layers, and no replay.
# Add env.positions=FILE to start the games from a PGN of your own.
defaults:
  - override /env: chess
  - override /algo: td_leaf
  - override /network: chess_classic

algo:
  aggregate: 100
  unroll: 10
  lr: 1.0e-4
env:
  default_steps: 200_000
eval:
  every_steps: null
  at_start: false
  episodes: 100
