# @package _global_
defaults: [parts/off_policy, _self_]

algo:
  _target_: rl_suite.algorithms.sac.SAC
  _schema_: rl_suite.schemas.algos.SACSettings

  delay: 1  # how many updates the critics take for each one of the actor and the temperature
  entropy: 0.2  # the temperature at the start, which is the weight of the entropy bonus
  learn_entropy: true  # true adjusts the temperature, at algo.lr, until the policy has the target entropy
  target_entropy: -1.0  # the entropy to aim for, in nats for each dimension of an action in [-1, 1]; at most log 2
  normalize_returns: ${algo.learn_entropy}  # true scales rewards by running statistics; it is off with a fixed temperature, which is in the rewards' own units
