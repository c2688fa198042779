# docs/configuration.md says how these sections are chosen. Later ones win.
atari:
  algo:
    total_envs: 16
    epochs: 3
    minibatch_size: 256
    entropy: 0.01
    anneal_entropy: true
    normalize_returns: false  # rewards are clipped there already
atari gym:
  algo: {normalize_returns: true}

# Long rollouts, for the reason in a3c.yaml.
cartpole:
  env: {default_steps: 200_000}
  algo: {gae_lambda: 0.99, total_envs: 16, unroll: 128}
pendulum:
  algo: {gamma: 0.95}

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
