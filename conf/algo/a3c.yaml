_target_: rl_suite.algorithms.a3c.A3C
_schema_: rl_suite.schemas.algos.A3CSettings

lr: 1.0e-3  # the learning rate
lr_schedule: linear  # linear or cosine, to 0 at the end of the budget or schedule_steps; or constant
lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
anneal_lr: true  # false is the same as lr_schedule=constant
optimizer:
  name: adam  # adam, adamw, rmsprop or sgd
  momentum: 0.9  # Adam's beta 1
  decay: 0.999  # of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-5  # added to the root of the mean square
  weight_decay: null  # only adamw has one; null is 0.01
aggregate: null  # N makes updates synchronous: each is the mean of N of the usual size

gamma: 0.99  # the discount
gae_lambda: 0.95  # GAE's lambda: lower leans more on the value function
total_envs: 32  # environments, dealt out among the workers
default_num_envs: null  # a number counts them per worker instead, as env.num_envs does
envs_per_update: 16  # the servers average the gradients of this many environments' rollouts
unroll: 10  # steps in a rollout
entropy: 0.01  # the weight of the entropy bonus
anneal_entropy: false  # true lowers that weight in a line, to 0 at the end of the schedule
value_weight: 0.25  # of the value function's loss, beside the policy's
bounds_weight: 0.0  # of a loss that keeps the mean of continuous actions within their bounds
max_grad_norm: 0.5  # a longer gradient is shortened to this; null clips none
whitening: null  # a power, such as 0.4, that decorrelates each kernel's gradient before the optimiser
normalize_advantages: false  # to a mean of 0 and a deviation of 1 in each update
normalize_observations: false  # by running statistics that all workers share; not for images
normalize_returns: true  # likewise scales rewards, so that their size does not matter
max_reward_scale: null  # the most that this may multiply them by

curiosity:
  enabled: false  # adds a reward for steps that are hard to predict
  bonus: 0.01  # times the forward model's loss, added to the training reward
  forward_weight: 0.2  # the inverse model's loss has the rest
  hidden: 256  # units of the forward and the inverse model
