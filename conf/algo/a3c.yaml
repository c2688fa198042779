_target_: rl_suite.algorithms.a3c.A3C
_schema_: rl_suite.schemas.algos.A3CSettings

lr: 1.0e-3  # the learning rate
lr_schedule: linear  # how the learning rate falls to 0 by the end of the schedule: linear or cosine; constant holds it
lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
anneal_lr: true  # false is the same as lr_schedule=constant
optimizer:
  name: adam  # adam, adamw, rmsprop or sgd
  momentum: 0.9  # Adam's beta 1
  decay: 0.999  # the decay of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-5  # added to the root of the mean square
  weight_decay: null  # the weight decay, which only adamw has; null is 0.01
aggregate: null  # N makes updates synchronous: each is the mean of N of the usual size

gamma: 0.99  # the discount
gae_lambda: 0.95  # GAE's lambda: lower leans more on the value function
total_envs: 32  # environments, dealt out among the workers
envs_per_update: 16  # the servers average the gradients of this many environments' rollouts
unroll: 10  # steps in a rollout
entropy: 0.01  # the weight of the entropy bonus
anneal_entropy: false  # true lowers the entropy's weight in a line, to 0 at the end of the schedule
entropy_barrier: false  # true divides the entropy's weight by the entropy, so that no choice dies out
value_weight: 0.25  # the weight of the value function's loss, beside the policy's
bounds_weight: 0.1  # the weight of a loss that keeps the mean of continuous actions within their bounds
max_grad_norm: 0.5  # a longer gradient is shortened to this; null clips none
whitening: null  # a power, such as 0.4, that decorrelates each kernel's gradient before the optimiser
normalize_advantages: false  # true gives the advantages of each update a mean of 0 and a deviation of 1
normalize_observations: false  # true standardises observations, except images, by running statistics
normalize_returns: true  # true scales rewards by running statistics, so that their size does not matter
max_reward_scale: null  # the most that normalize_returns may multiply the rewards by; null is no limit

curiosity:
  enabled: false  # adds a reward for steps that are hard to predict
  bonus: 0.01  # what a step of average surprise adds to the training reward, beside scaled returns of about 10
  forward_weight: 0.2  # the forward model's share of the curiosity loss; the inverse model has the rest
  hidden: 256  # units of the forward and the inverse model
