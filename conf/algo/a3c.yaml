_target_: rl_suite.algorithms.a3c.A3C
_schema_: rl_suite.schemas.algos.A3CSettings

lr: 1.0e-3
anneal_lr: true  # linearly, to 0 at the end of the budget or at schedule_steps
optimizer:
  name: adam  # adam, rmsprop or sgd
  momentum: 0.9  # Adam's beta 1
  decay: 0.999  # of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-5
aggregate: null  # N makes updates synchronous: the mean of N or more rollouts' gradients

gamma: 0.99
gae_lambda: 0.95
default_num_envs: 16  # per worker, unless env.num_envs is set
unroll: 10  # steps of each environment in one update
entropy: 0.01
anneal_entropy: false  # on the same schedule as the learning rate
value_weight: 0.25
max_grad_norm: 0.5
normalize_advantages: false
normalize_observations: false  # by running statistics that all workers share; not for images

curiosity:
  enabled: false
  bonus: 0.01  # times the forward model's loss, added to the training reward
  forward_weight: 0.2  # the inverse model's loss has the rest
  hidden: 256
