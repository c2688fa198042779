# @package _global_
defaults: [ddpg, _self_]

algo:
  _target_: rl_suite.algorithms.td3.TD3
  _schema_: rl_suite.schemas.algos.TD3Settings

  delay: 2  # how many updates the critics take for each one of the actor and the targets
  target_noise: 0.2  # the deviation of the noise on the target's action; 1 is half of the action's range
  target_noise_clip: 0.5  # the largest size of that noise
