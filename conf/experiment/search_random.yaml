# @package _global_
# Random search over the learning rate and the entropy weight. Run it with -m.
defaults:
  - override /env: cartpole
  - override /hydra/sweeper: optuna
  - override /hydra/sweeper/sampler: random

hydra:
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 2  # trials that are given to the launcher at a time
    max_failure_rate: 1.0
    sampler:
      seed: 0  # so that the same command meets its finished trials again
    params:
      algo.lr: tag(log, interval(1e-4, 1e-2))
      algo.entropy: tag(log, interval(1e-4, 1e-1))
