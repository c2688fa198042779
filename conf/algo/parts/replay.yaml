# @package _global_
# What DQN, DDPG, TD3 and SAC share.
algo:
  lr: 1.0e-3
  lr_schedule: linear  # linear or cosine, to 0 at the end of the budget or schedule_steps; or constant
  lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
  anneal_lr: true  # false is the same as lr_schedule=constant
  optimizer:
    name: adam  # adam, adamw, rmsprop or sgd
    momentum: 0.9  # Adam's beta 1
    decay: 0.999  # of the mean square: Adam's beta 2, or RMSProp's decay
    epsilon: 1.0e-8
    weight_decay: null  # only adamw has one; null is 0.01

  gamma: 0.99  # the discount
  tau: 0.005  # how far each update moves the targets
  total_envs: 16  # environments, dealt out among the workers
  default_num_envs: null  # a number counts them per worker instead, as env.num_envs does
  batch_size: 128  # transitions in an update
  replay_size: 1_000_000  # transitions
  warmup_steps: 2000  # of uniformly random actions, before any update
  updates_per_step: 1.0  # for each step of one environment
  publish_every: 32  # the most updates that the learner takes before the actors get its weights
  # A number does away with the learner. Every worker then keeps a replay, and pushes each of its
  # gradients (1) or merges so many local updates at a time.
  exchange_every: null  # null keeps one learner; a number lets every worker learn
  aggregate: null  # N makes updates synchronous: the mean of N or more pushed gradients
  normalize_observations: false  # by running statistics that all workers share; not for images
  normalize_returns: true  # likewise scales rewards, so that their size does not matter

  n_step: 1  # rewards that are added up before a target uses its own estimate
  priorities:  # draws steps more often the larger their last error was
    enabled: false  # false draws uniformly
    exponent: 0.5  # of the error; 0 is uniform
    correction: 0.4  # of the bias, by importance weights; it rises to 1 over the run
  hindsight:  # replays steps as if a goal that their episode achieved had been the desired one
    enabled: false  # needs an environment with goals
    strategy: future  # that of any later step; or final, that of the last
    share: 0.8  # of the samples

eval:
  every_steps: 10_000
