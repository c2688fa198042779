# @package _global_
# What DQN, DDPG, TD3 and SAC share.
algo:
  lr: 1.0e-3
  lr_schedule: linear  # how the learning rate falls to 0 by the end of the schedule: linear or cosine; constant holds it
  lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
  anneal_lr: true  # false is the same as lr_schedule=constant
  optimizer:
    name: adam  # adam, adamw, rmsprop, sgd or soap
    momentum: 0.9  # Adam's beta 1
    decay: 0.999  # the decay of the mean square: Adam's beta 2, or RMSProp's decay
    epsilon: 1.0e-8
    weight_decay: null  # the weight decay, which only adamw and soap have; null is 0.01

  gamma: 0.99  # the discount
  tau: 0.005  # the share of the way that a target network moves towards the online one
  total_envs: 16  # environments, dealt out among the workers
  batch_size: 128  # transitions in an update
  replay_size: 1_000_000  # the transitions that the replay buffer holds
  warmup_steps: 2000  # the steps of uniformly random actions before the first update
  updates_per_step: 1.0  # the updates that the learner takes for each step of one environment
  publish_every: 32  # the most updates that the learner takes before the actors get its weights
  asynchronous: false  # true has no learner: every worker keeps a replay, and pushes each gradient
  aggregate: null  # N makes updates synchronous: the mean of N or more pushed gradients
  normalize_observations: false  # true standardises observations, except images, by running statistics
  normalize_returns: true  # true scales rewards by running statistics, so that their size does not matter

  n_step: 1  # rewards that are added up before a target uses its own estimate; null is 3 while every episode terminates, and else 1
  priorities:  # draws steps more often the larger their last error was
    enabled: false  # true draws transitions with large errors more often; false draws uniformly
    exponent: 0.5  # a transition's priority is its error to this power; 0 is uniform
    correction: 0.4  # how far importance weights correct the bias at first; it rises to 1 over the run
  hindsight:  # replays steps as if a goal that their episode achieved had been the desired one
    enabled: false  # true relabels steps with goals that were reached, in an environment that has goals
    strategy: future  # future takes the goal that any later step reached, and final that of the last step
    share: 0.8  # the share of the samples that are relabelled

eval:
  every_steps: 10_000
