# @package _global_
env:
  default_steps: 30_000
algo:
  gamma: 0.98
  tau: 0.02
  warmup_steps: 1000
eval:
  episodes: 64  # the score depends much on where an episode starts
