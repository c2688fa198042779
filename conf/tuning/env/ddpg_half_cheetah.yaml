# @package _global_
# A step costs a hundredth of an update, so fewer updates reach a score sooner.
algo:
  updates_per_step: 0.5
  tau: 0.01
  warmup_steps: 5000
  normalize_observations: true
