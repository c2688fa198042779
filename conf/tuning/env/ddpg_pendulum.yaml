# @package _global_
env:
  default_steps: 30_000
eval:
  episodes: 64  # the score depends much on where an episode starts
