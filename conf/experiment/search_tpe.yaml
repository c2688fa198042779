# @package _global_
# The same search by TPE, which learns where to look from the scores so far. Run it with -m.
defaults:
  - search_random
  - override /hydra/sweeper/sampler: tpe
  - _self_

hydra:
  sweeper:
    sampler:
      n_startup_trials: 8  # random ones
