# @package _global_
algo:
  warmup_steps: 10_000
  normalize_observations: true
