# @package _global_
defaults: [parts/off_policy, _self_]

algo:
  _target_: rl_suite.algorithms.sac.SAC
  _schema_: rl_suite.schemas.algos.SACSettings

  entropy: 0.2  # the temperature, at the start
  learn_entropy: true  # moves it, at algo.lr, until the policy has the entropy below
  target_entropy: -1.0  # nats for each dimension of an action in [-1, 1]; at most log 2
  normalize_returns: ${algo.learn_entropy}  # a fixed temperature is in the rewards' own units
