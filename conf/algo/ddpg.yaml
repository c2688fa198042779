# @package _global_
defaults: [parts/off_policy, _self_]

algo:
  _target_: rl_suite.algorithms.ddpg.DDPG
  _schema_: rl_suite.schemas.algos.DDPGSettings

  noise:
    kind: gaussian  # the exploration noise: gaussian, or ou for Ornstein-Uhlenbeck
    sigma: 0.1  # the size of the exploration noise, where 1 is half of the action's range
    theta: 0.15  # how strongly Ornstein-Uhlenbeck noise is pulled towards 0
