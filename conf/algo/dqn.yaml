# @package _global_
defaults: [parts/replay, _self_]

algo:
  _target_: rl_suite.algorithms.dqn.DQN
  _schema_: rl_suite.schemas.algos.DQNSettings

  double: false  # true lets the online network choose the next action, and the target network value it
  dueling: true  # true computes Q as a state's value plus each action's advantage
  quantiles: 1  # how many quantiles of each action's return are learned; 1 is plain Q-learning
  munchausen:  # adds the log-probability of the action to the reward, and makes the target soft
    enabled: true  # true adds the action's log-probability to the reward, and makes the target's maximum soft
    temperature: 0.03  # the temperature of the soft maximum, and of the policy that it implies
    weight: 0.9  # the weight of the log-probability in the reward
    floor: -1.0  # the least that the log-probability, times the temperature, counts as
  epsilon:  # the chance of a random action
    start: 1.0  # the chance of a random action at the first step
    end: 0.1  # that chance once it has fallen, in the environment that explores most
    steps: 20_000  # the steps over which the chance of a random action falls
    spread: 2.0  # the environments end at powers of `end`, from 1 up to 1 + this; Ape-X has 0.4 and 7
    evaluation: 0.001  # the chance of a random action under eval.policy=sample
  target_every: 1  # updates between moves of the target; with tau=1 a move is a copy
  tau: 0.1
  max_grad_norm: 10.0

  n_step: 5
  updates_per_step: 0.25
  publish_every: 64
