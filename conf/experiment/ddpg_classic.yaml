# @package _global_
# The settings of Lillicrap et al. (2015), for any environment, made asynchronous: each worker has
# a replay of its own, and pushes every gradient to the servers.
defaults:
  - override /algo: ddpg
  - override /network: mlp

network:
  hidden: [400, 300]
  action_layer: 1
  vector_activation: relu
  layer_norm: false
  init: fan_in
algo:
  lr: 1.0e-4
  critic_lr: 1.0e-3
  anneal_lr: false
  gamma: 0.99
  tau: 0.001
  batch_size: 64
  replay_size: 1_000_000
  warmup_steps: 0
  updates_per_step: 1.0
  asynchronous: true
  total_envs: 8
  normalize_observations: false
  normalize_returns: false
  noise:
    kind: ou
    sigma: 0.2
    theta: 0.15
