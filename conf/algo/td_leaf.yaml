_target_: rl_suite.algorithms.td_leaf.TDLeaf
_schema_: rl_suite.schemas.algos.TDLeafSettings

lr: 1.0e-3
lr_schedule: linear  # how the learning rate falls to 0 by the end of the schedule: linear or cosine; constant holds it
lr_warmup: 0.0  # the share of the schedule over which the rate first rises from 0
anneal_lr: true  # false is the same as lr_schedule=constant
optimizer:
  name: adam  # adam, adamw, rmsprop or sgd
  momentum: 0.9  # Adam's beta 1
  decay: 0.999  # the decay of the mean square: Adam's beta 2, or RMSProp's decay
  epsilon: 1.0e-8
  weight_decay: null  # the weight decay, which only adamw has; null is 0.01
aggregate: 100  # an update is the mean of at least this many traces; null is asynchronous

depth: 1  # plies of search; 0 is plain TD(lambda)
quiescence: 6  # the most plies of captures and escapes from check past the depth
selective: false  # true prunes moves that look hopeless, in a game that allows it, as chess does
unroll: 12  # plies in a trace
td_lambda: 0.7  # how slowly the weights of later leaves fall
epsilon: 0.03  # the chance of a random move
replay_ratio: 0.0  # leaves of earlier games that an update learns from, for each new ply
replay_size: 500_000  # the leaves that are kept, over all workers
result_weight: 0.0  # how far a replayed leaf's target leans from its return to its game's result
total_envs: 100  # games, dealt out among the workers; no more than aggregate are played
