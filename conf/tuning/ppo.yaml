# docs/reference/tuning.md says how these sections are chosen. Later ones win.
# Under a short time limit these bolder settings gain nothing, and can collapse late in a run.
long continuous:
  algo: {gae_lambda: 0.9, epochs: 5, max_kl: 0.02, initial_std: 0.6}
dense long continuous:
  network: {hidden: [128, 128], vector_activation: relu, layer_norm: true, init: fan_in}
  algo: {lr: 2.0e-3, optimizer: {name: soap, decay: 0.99, weight_decay: 0.1}}

# Rewards from beyond about a third of an episode add more noise than news. Such tasks are usually
# given few steps, so they get more updates.
short continuous:
  algo: {gamma: 0.98, minibatch_size: 128}
very_short continuous:
  algo: {gamma: 0.95}

atari:
  algo:
    total_envs: 16  # 64 use many cores better, but learn Pong far more slowly
    epochs: 3
    minibatch_size: 256
    entropy: 0.01
    anneal_entropy: true
    normalize_returns: false  # rewards are clipped there already
atari gym:
  algo: {normalize_returns: true}

# These tasks are short, so they need many updates early.
classic_control discrete:
  algo: {total_envs: 16, minibatch_size: 128}
# Long rollouts, for the reason in a3c.yaml.
cartpole:
  env: {default_steps: 200_000}
  algo: {gae_lambda: 0.99, unroll: 128, minibatch_size: 512}
mountain_car:
  env: {default_steps: 500_000}
  algo: {lr: 3.0e-4, gae_lambda: 0.98, unroll: 16, epochs: 4, minibatch_size: 64}
pendulum:
  env: {default_steps: 200_000}

# A landing pays hundreds of steps later. With a short horizon the lander learns to hover.
box2d:
  algo: {gamma: 0.997, gae_lambda: 0.97, entropy: 0.005}

# The first stroke pays best if it ends in a pose that cannot go on, so the horizon is the episode.
swimmer:
  algo: {lr: 6.0e-4, gamma: 0.9999, gae_lambda: 0.99, total_envs: 4, unroll: 1024, minibatch_size: 256}

# A batch's step costs less than learning from it, so each is used twice, in large minibatches.
batch:
  env: {default_steps: 5_000_000}
  algo: {lr: 3.0e-3, total_envs: 512, unroll: 32, epochs: 2, minibatch_size: 2048}
  eval: {every_steps: 1_000_000}

sc2_sim:
  algo:
    optimizer: {epsilon: 1.0e-7}
    gamma: 0.95
    gae_lambda: 0.9
    total_envs: 16
    unroll: 16
    epochs: 2
    minibatch_size: 128
    entropy: 1.0e-4
    normalize_observations: false
    normalize_returns: false
sc2:
  algo: {total_envs: 8}  # each is a process of the game

# A cloned policy's steps start from nearly nothing. The bonus widens it wherever that costs little,
# which lets it leave a poor demonstrator behind.
demonstrations:
  algo: {lr: 3.0e-4, lr_warmup: 0.2}
demonstrations continuous:
  algo: {lr: 6.0e-4, entropy: 0.03, anneal_entropy: true}
