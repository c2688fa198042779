_target_: rl_suite.algorithms.impala.Impala
_schema_: rl_suite.schemas.algos.ImpalaSettings

lr: 1.0e-3
lr_schedule: linear  # linear or cosine, to 0 at the end of the budget or schedule_steps; or constant
lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
anneal_lr: true  # false is the same as lr_schedule=constant
optimizer:
  name: adam  # adam, adamw, rmsprop or sgd
  momentum: 0.5  # Adam's beta 1; the actors' lag adds momentum of its own
  decay: 0.999  # of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-5
  weight_decay: null  # only adamw has one; null is 0.01

gamma: 0.99  # the discount
gae_lambda: 0.95  # V-trace's lambda
unroll: 20  # steps in a trajectory
batch_size: 16  # trajectories in one update
total_envs: 32  # environments, dealt out among the workers
default_num_envs: null  # a number counts them per worker instead, as env.num_envs does
queue_batches: 2  # what the queue holds; null is one per actor, and at least 5
entropy: 0.01  # the weight of the entropy bonus
anneal_entropy: false  # true lowers that weight in a line, to 0 at the end of the schedule
value_weight: 0.25
bounds_weight: 0.0  # of a loss that keeps the mean of continuous actions within their bounds
max_grad_norm: 0.5
normalize_advantages: false
normalize_observations: false  # by running statistics that all actors share; not for images
normalize_returns: true  # likewise scales rewards, so that their size does not matter
max_reward_scale: null  # the most that this may multiply them by
