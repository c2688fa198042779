_target_: rl_suite.algorithms.ppo.PPO
_schema_: rl_suite.schemas.algos.PPOSettings

lr: 1.0e-3
lr_schedule: linear  # how the learning rate falls to 0 by the end of the schedule: linear or cosine; constant holds it
lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
anneal_lr: true  # false is the same as lr_schedule=constant
optimizer:
  name: adam  # adam, adamw, rmsprop, sgd or soap
  momentum: 0.9  # Adam's beta 1
  decay: 0.999  # the decay of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-5
  weight_decay: null  # the weight decay, which only adamw and soap have; null is 0.01

gamma: 0.99  # the discount
gae_lambda: 0.95  # GAE's lambda: lower leans more on the value function
total_envs: 32  # environments, dealt out among the workers
unroll: 64  # steps of each environment in one round
epochs: 8  # passes over a rollout
minibatch_size: 512  # steps in an update; an LSTM takes whole rollouts of environments
clip: 0.2  # the loss stops rewarding a ratio of probabilities that is further than this from 1
max_kl: null  # the learning rate is lowered while rounds move the policy by more than this KL divergence; null never lowers it
initial_std: 1.0  # the first deviation of continuous actions, which the policy takes in [-1, 1]
entropy: 0.0  # the weight of the entropy bonus
anneal_entropy: false  # true lowers the entropy's weight in a line, to 0 at the end of the schedule
value_weight: 0.25
bounds_weight: 0.1  # the weight of a loss that keeps the mean of continuous actions within their bounds
max_grad_norm: 0.5
normalize_advantages: true
normalize_observations: true  # true standardises observations, except images, by running statistics
normalize_returns: true  # true scales rewards by running statistics, so that their size does not matter
max_reward_scale: null  # the most that normalize_returns may multiply the rewards by; null is no limit
