# @package _global_
# What all board games share.
env:
  _target_: rl_suite.games.self_play.SelfPlay
  _schema_: rl_suite.schemas.envs.GameSettings

  rules: ???  # the class of the game
  opening_plies: 4  # a training game starts with up to this many random moves
  match_opening_plies: 0  # each pair of a match's games starts with this many random moves

  default_steps: 1_000_000
  max_episode_steps: null  # plies after which a training game is broken off
  reward_clip: null
  reward_scale: 1.0
  log_info: []  # keys of an episode's last info to log, as episode/KEY

eval:
  every_steps: 200_000
  at_start: true
  episodes: 200  # games in each match
  opponent: perfect
