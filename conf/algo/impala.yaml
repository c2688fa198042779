_target_: rl_suite.algorithms.impala.Impala
_schema_: rl_suite.schemas.algos.ImpalaSettings

lr: 1.0e-3
lr_schedule: linear  # how the learning rate falls to 0 by the end of the schedule: linear or cosine; constant holds it
lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
anneal_lr: true  # false is the same as lr_schedule=constant
optimizer:
  name: adam  # adam, adamw, rmsprop, sgd or soap
  momentum: 0.5  # Adam's beta 1; the actors' lag adds momentum of its own
  decay: 0.999  # the decay of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-5
  weight_decay: null  # the weight decay, which only adamw and soap have; null is 0.01

gamma: 0.99  # the discount
gae_lambda: 0.95  # V-trace's lambda
unroll: 20  # steps in a trajectory
batch_size: 16  # trajectories in one update
total_envs: 32  # environments, dealt out among the workers
queue_batches: 2  # the batches that the queue holds; null is one per actor, and at least 5
entropy: 0.01  # the weight of the entropy bonus
anneal_entropy: false  # true lowers the entropy's weight in a line, to 0 at the end of the schedule
value_weight: 0.25
bounds_weight: 0.1  # the weight of a loss that keeps the mean of continuous actions within their bounds
max_grad_norm: 0.5
whitening: null  # a power, such as 0.4, that decorrelates each kernel's gradient before the optimiser
normalize_advantages: false
normalize_observations: false  # true standardises observations, except images, by running statistics
normalize_returns: true  # true scales rewards by running statistics, so that their size does not matter
max_reward_scale: null  # the most that normalize_returns may multiply the rewards by; null is no limit
