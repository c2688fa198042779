# @package _global_
# A board game of your own, whose class env.rules names.
defaults: [games/board, _self_]

env:
  opening_plies: 8
  match_opening_plies: 2
  default_steps: 20_000_000
  max_episode_steps: 500  # plies after which a training game is broken off

eval:
  every_steps: 2_000_000
  opponent: material
