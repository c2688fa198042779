# @package _global_
# The five games whose scores estimate the median of all 57, for an hour each. Run it with -m and any
# algorithm, and then give its folder to `report`.
defaults:
  - override /env: atari

max_seconds: 3600
env:
  game: battle_zone  # the first job's
eval:
  every_steps: null
  episodes: 30
hydra:
  sweeper:
    params:
      env.game: battle_zone, double_dunk, name_this_game, phoenix, qbert
