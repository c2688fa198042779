# @package _global_
# SAC for any environment whose steps are dear. It learns longer from each, and wastes fewer at random.
defaults:
  - override /algo: sac

total_steps: 100_000
algo:
  updates_per_step: 0.5
  warmup_steps: 2000
  total_envs: 4
