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
  lr: 3.0e-5  # every input of these wide layers moves at once, so at 1e-4 all values swing together
env:
  default_steps: 200_000
eval:
  every_steps: null
  at_start: false
  episodes: 100
