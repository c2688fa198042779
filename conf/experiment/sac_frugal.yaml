# @package _global_
# SAC for any environment whose steps are dear. It learns longer from each, and wastes fewer at random.
defaults:
  - override /algo: sac

total_steps: 100_000
algo:
  updates_per_step: 0.5
  warmup_steps: 2000
  total_envs: 4
  n_step: 3
  optimizer: {weight_decay: 0.1}  # it holds a long run back, but steadies a short one
