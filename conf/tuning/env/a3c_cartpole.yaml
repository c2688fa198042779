# @package _global_
# A cart that drifts off the track does so over a hundred steps. Short rollouts rarely show the
# policy that, and stale gradients act as momentum of their own.
env:
  reward_scale: 0.1
algo:
  lr: 3.0e-3
  optimizer:
    momentum: 0.5
  gae_lambda: 0.99
  total_envs: 16
  envs_per_update: 8
  unroll: 64
  entropy: 0.001
