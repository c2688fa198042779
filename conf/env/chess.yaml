# @package _global_
defaults: [games/board, _self_]

env:
  _target_: rl_suite.games.chess_self_play.ChessSelfPlay
  _schema_: rl_suite.schemas.envs.ChessSettings

  rules: rl_suite.games.chess.Chess
  positions: null  # a PGN or EPD file to start training games from; null starts at the beginning
  position_plies: 36  # how far a game is played from such a position
  opening_plies: 6
  match_opening_plies: 4

  default_steps: 30_000_000
  max_episode_steps: 200  # plies after which a training game is broken off

eval:
  every_steps: 2_000_000
  opponent: material
