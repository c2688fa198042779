_target_: rl_suite.algorithms.ppo.PPO
_schema_: rl_suite.schemas.algos.PPOSettings

lr: 1.0e-3
anneal_lr: true  # linearly, to 0 at the end of the budget or at schedule_steps
optimizer:
  name: adam  # adam, rmsprop or sgd
  momentum: 0.9  # Adam's beta 1
  decay: 0.999  # of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-5
aggregate: all  # an update is the mean of a gradient from each worker, or of this many

gamma: 0.99
gae_lambda: 0.95
default_num_envs: 16  # per worker, unless env.num_envs is set
unroll: 64  # steps of each environment in one round
epochs: 8  # passes over a rollout
batch_size: 256  # steps in a worker's minibatch; an LSTM takes whole rollouts of environments
clip: 0.2  # how far the ratio of probabilities is worth moving
entropy: 0.0
anneal_entropy: false  # on the same schedule as the learning rate
value_weight: 0.25
max_grad_norm: 0.5
normalize_advantages: true
normalize_observations: true  # by running statistics that all workers share; not for images
