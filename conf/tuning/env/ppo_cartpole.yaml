# @package _global_
# Long rollouts, for the reason in a3c_cartpole.yaml.
defaults: [ppo_continuous, _self_]
env:
  default_steps: 200_000
algo:
  gae_lambda: 0.99
  total_envs: 16
  unroll: 128
