# @package _global_
env:
  default_steps: 60_000
algo:
  gamma: 0.95
  tau: 0.02
  normalize_observations: true
eval:
  episodes: 64  # the score depends much on where an episode starts
