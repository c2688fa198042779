# @package _global_
# The settings of Mnih et al. (2015), on Pong unless you name another game. Their RMSProp was
# centred, and their loss a sum over the batch, for which the epsilon here is scaled.
defaults:
  - override /env: pong
  - override /algo: dqn
  - override /network: nature

network:
  subtract_background: false
  layer_norm: false
algo:
  lr: 2.5e-4
  lr_schedule: constant
  optimizer: {name: rmsprop, momentum: 0.0, decay: 0.95, epsilon: 3.125e-3}
  max_grad_norm: null
  gamma: 0.99
  total_envs: 1
  batch_size: 32
  replay_size: 1_000_000
  warmup_steps: 50_000
  updates_per_step: 0.25
  publish_every: 4
  target_every: 2500  # 10,000 steps
  tau: 1.0
  epsilon: {start: 1.0, end: 0.1, steps: 1_000_000, spread: 0.0, evaluation: 0.05}
  n_step: 1
  double: false
  dueling: false
  quantiles: 1
  munchausen: {enabled: false}
  priorities: {enabled: false}
  normalize_observations: false
  normalize_returns: false
checkpoint: {every_seconds: 1800}  # each saves a replay of up to 7 GB
