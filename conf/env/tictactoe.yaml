# @package _global_
defaults: [games/board, _self_]

env:
  rules: rl_suite.games.tictactoe.TicTacToe
