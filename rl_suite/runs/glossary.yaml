# What each metric of a run means, and who logs it. `by` is left out where every run does.
# The manual is generated from this file, and the tests fail on a metric that it lacks.
episode/return: {is: "The raw score of one training episode, exploration included."}
episode/length: {is: The number of agent steps in that episode.}

eval/return: {is: "The mean raw score of a checkpoint's evaluation. The last one is the run's score."}
eval/return_std: {is: The standard deviation of that score over the evaluation's episodes.}
eval/length: {is: The mean number of steps in those episodes.}
eval/episodes: {is: How many episodes were played.}

system/steps_per_second: {is: "Agent steps per second of training, over all workers."}
system/calls_per_second: {is: The calls that the first parameter server answered.}
system/memory_gb: {is: "The gigabytes that the run's processes hold on the chief's host, with shared pages counted once. It levels off once any replay buffer is full, unless something leaks."}
system/cores/environment: {is: The cores that the trainers kept busy stepping environments.}
system/cores/acting: {is: The cores spent choosing actions.}
system/cores/gradient: {is: "The cores spent learning, and on any work that is none of the others."}
system/cores/exchange: {is: The cores spent talking to the parameter servers and loading weights.}

train/lr:
  is: The learning rate, after its schedule.
train/policy_loss:
  by: [a3c, ppo, impala, spiral]
  is: The policy's loss. Its size follows that of the advantages, so it says little about progress.
train/value_loss:
  by: [a3c, ppo, impala, spiral]
  is: The squared error of the value function. It often rises as the agent finds larger rewards.
train/value:
  by: [a3c, ppo, impala, td_leaf]
  is: The mean predicted value, in the units of the scaled rewards. In a board game it is the first player's, from -1 to 1.
train/entropy:
  by: [a3c, ppo, impala, feudal, sac, spiral]
  is: The policy's entropy in nats. It should fall slowly. A quick fall means that exploration has stopped.
train/entropy_weight:
  by: [a3c, ppo, feudal, sac]
  is: The present weight of the entropy bonus. For SAC this is the learned temperature.
train/explained_variance:
  by: [a3c, ppo, impala, feudal, dqn, ddpg, td3, sac]
  is: 1 if the value function predicts its targets exactly, and 0 if a constant would do as well. It is logged as at least -1.
train/reward_scale:
  by: [a3c, ppo, impala, feudal, dqn, ddpg, td3, sac]
  is: The factor by which `algo.normalize_returns` multiplies the rewards.
train/actions_at_bounds:
  by: [a3c, ppo, impala, ddpg, td3, sac]
  is: The share of continuous actions in the outer tenth of their range, at either end. Near 1, the policy has saturated.
train/grad_norm:
  by: [a3c, ppo, impala, feudal, dqn, td_leaf, spiral]
  is: The length of the gradient before clipping.
train/stale_gradients:
  by: [a3c, feudal, dqn, ddpg, td3, sac, td_leaf]
  is: With synchronous updates, how many gradients have been dropped because the weights had moved on.
train/auxiliary_loss:
  by: [a3c, ppo, impala, ddpg, td3, sac]
  is: The loss of your auxiliary head, if you have added one.

train/curiosity_bonus:
  by: [a3c]
  is: The mean reward that curiosity adds to a step. It falls as the world becomes familiar.
train/forward_loss:
  by: [a3c]
  is: Curiosity's error in predicting the features of the next observation.
train/inverse_loss:
  by: [a3c]
  is: Curiosity's error in guessing the action from two observations. This loss trains the features.

train/kl:
  by: [ppo]
  is: How far the policy has moved from the one that acted. Above about 0.05, updates are too large.
train/clipped:
  by: [ppo]
  is: The share of probability ratios beyond `algo.clip`.
train/missing_rollouts:
  by: [ppo]
  is: How many environments' rollouts came too late for the round. It should be 0.

train/updates_per_push:
  by: [a3c, feudal, td_leaf, dqn, ddpg, td3, sac]
  is: The updates that the servers took between a worker's reading the weights and the answer to its gradient. Algorithms with a replay log it only if they are asynchronous.
train/policy_lag:
  by: [ppo, impala, spiral]
  is: The number of updates between acting and learning from that action.
train/steps_left_out:
  by: [a3c, ppo, impala, feudal, dqn, ddpg, td3, sac]
  is: How many steps were not learned from, because the environment gave NaN or an infinity.
train/queue_depth:
  by: [impala, spiral]
  is: How many trajectories were waiting. If the queue is always full, the learner is the bottleneck.
train/importance:
  by: [impala, spiral]
  is: The weight that V-trace leaves to an average step. Far below 1, the policy changes too fast for its lag.

train/manager_loss: {by: [feudal], is: The manager's loss for the directions of its goals.}
train/manager_value_loss: {by: [feudal], is: The squared error of the manager's value function.}
train/worker_loss: {by: [feudal], is: The worker's policy loss.}
train/worker_value_loss: {by: [feudal], is: The squared error of the worker's value function.}
train/intrinsic_reward: {by: [feudal], is: "The worker's reward for following goals, before its weight."}
train/goal_cosine: {by: [feudal], is: The cosine between a goal and the change of state over its horizon.}

train/q:
  by: [dqn, ddpg, td3, sac]
  is: The mean value of the replayed actions. It should settle near the discounted return in scaled units, and endless growth means divergence.
train/critic_loss:
  by: [dqn, ddpg, td3, sac]
  is: The temporal-difference loss, summed over the critics if there are two.
train/actor_loss:
  by: [ddpg, td3, sac]
  is: Minus the critic's value of the actor's own actions, which for SAC includes the entropy bonus.
train/imitation_loss:
  by: [dqn, ddpg, td3, sac]
  is: With demonstrations, how far the policy is from their actions. It is logged until its pull has faded.
train/replay_size: {by: [dqn, ddpg, td3, sac], is: The number of steps in the replay buffer.}
train/epsilon: {by: [dqn], is: "The chance of a random action, as a mean over the environments."}

train/td_error: {by: [td_leaf], is: The mean distance between a leaf's value and its target.}
train/replay_loss: {by: [td_leaf], is: The squared error of the values of replayed leaves.}
train/value_size: {by: [td_leaf], is: "The mean absolute value of the leaves, where 1 is a certain win or loss."}
train/nodes_per_ply: {by: [td_leaf], is: How many positions the search scored for each move.}

train/reward: {by: [spiral], is: "The sum of an episode's training rewards, penalties included."}
train/wasserstein_distance: {by: [spiral], is: How much higher the discriminator scores real pictures than paintings.}
train/gradient_penalty: {by: [spiral], is: The term that keeps the discriminator's slope near 1.}
train/canvas_queue_depth: {by: [spiral], is: How many canvases were waiting for the discriminator.}
