_target_: rl_suite.algorithms.feudal.FeUdal
_schema_: rl_suite.schemas.algos.FeUdalSettings

lr: 1.0e-3
lr_schedule: linear  # how the learning rate falls to 0 by the end of the schedule: linear or cosine; constant holds it
lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
anneal_lr: true  # false is the same as lr_schedule=constant
optimizer:
  name: adam  # adam, adamw, rmsprop or sgd
  momentum: 0.9  # Adam's beta 1
  decay: 0.999  # the decay of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-5
  weight_decay: null  # the weight decay, which only adamw has; null is 0.01
aggregate: null  # N makes updates synchronous: each is the mean of N of the usual size

gamma: 0.99  # the manager's discount
worker_gamma: 0.95  # the worker's discount
intrinsic_weight: 0.02  # the weight of the worker's reward for following goals
horizon: 10  # steps that a goal lasts
dilation: 10  # the slots of the manager's dilated LSTM, which take turns
goal_epsilon: 0.02  # the chance that a random goal replaces the manager's
goal_size: 64  # numbers in a goal, and in the latent state
embedding: 16  # numbers per action, which the goals weigh
units: 64  # the units of each level's LSTM

gae_lambda: 0.95  # GAE's lambda: lower leans more on the value function
total_envs: 16  # environments, dealt out among the workers
envs_per_update: 8  # the servers average the gradients of this many environments' rollouts
unroll: 40  # steps in a rollout; keep it 4 times the horizon, since the manager learns nothing from the last so many
entropy: 0.01  # the weight of the entropy bonus
anneal_entropy: false  # true lowers the entropy's weight in a line, to 0 at the end of the schedule
value_weight: 0.25
max_grad_norm: 0.5
whitening: null  # a power, such as 0.4, that decorrelates each kernel's gradient before the optimiser
normalize_advantages: false
normalize_observations: false  # true standardises observations, except images, by running statistics
normalize_returns: true  # true scales rewards by running statistics, so that their size does not matter
max_reward_scale: null  # the most that normalize_returns may multiply the rewards by; null is no limit
