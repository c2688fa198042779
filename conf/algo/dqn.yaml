# @package _global_
defaults: [parts/replay, _self_]

algo:
  _target_: rl_suite.algorithms.dqn.DQN
  _schema_: rl_suite.schemas.algos.DQNSettings

  double: false  # the network itself chooses the next action, and its target values that
  dueling: true  # Q is a value plus advantages
  quantiles: 1  # of each action's return; 1 is plain Q-learning
  munchausen:  # adds the log-probability of the action to the reward, and makes the target soft
    enabled: true  # false leaves the usual target
    temperature: 0.03  # of the soft maximum, and of the policy that it implies
    weight: 0.9  # of the log-probability in the reward
    floor: -1.0  # the least that the log-probability, times the temperature, counts as
  epsilon:  # the chance of a random action
    start: 1.0  # at the first step
    end: 0.1  # of the environment that explores most, once it has fallen
    steps: 20_000  # over which it falls
    spread: 2.0  # the environments end at powers of `end`, from 1 up to 1 + this; Ape-X has 0.4 and 7
    evaluation: 0.001  # under eval.policy=sample
  target_every: 1  # updates between moves of the target; with tau=1 a move is a copy
  tau: 0.1
  max_grad_norm: 10.0

  n_step: 5
  updates_per_step: 0.25
  publish_every: 64
