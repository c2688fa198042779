# @package _global_
defaults: [ppo_continuous, _self_]
env:
  default_steps: 100_000
algo:
  gae_lambda: 0.98
  default_num_envs: 8
