# @package _global_
# Long rollouts, for the reason in a3c_cartpole.yaml.
defaults: [ppo_continuous, _self_]
env:
  default_steps: 200_000
algo:
  gae_lambda: 0.99
  default_num_envs: 8
  unroll: 128
