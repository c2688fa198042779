# docs/reference/tuning.md says how these sections are chosen. Later ones win.
auto: &wide
  network: {hidden: [256, 256], vector_activation: relu, init: fan_in}
general: *wide
mlp: *wide

# A step usually costs far less than an update, so a score comes sooner from few, good updates. Their
# targets must then move fast, which layer norm makes safe.
dense:
  network: {hidden: [192, 192], layer_norm: true}
  algo:
    lr: 3.0e-3
    optimizer: {name: soap, decay: 0.99}  # more weight decay keeps a long run's steps too large
    batch_size: 256
    updates_per_step: 0.25
    n_step: null
    tau: 0.05
    delay: 2
    target_entropy: -0.5
dense mujoco:
  algo: {updates_per_step: 0.125, warmup_steps: 5000}
# Such tasks are usually given few steps.
dense short:
  algo: {updates_per_step: 0.5, warmup_steps: 1000}

# As for PPO.
short continuous:
  algo: {gamma: 0.98}
very_short continuous:
  algo: {gamma: 0.95}

inverted_pendulum:
  env: {default_steps: 30_000}
pendulum:
  env: {default_steps: 30_000}
  eval: {episodes: 64}  # the score depends much on where an episode starts
reacher:
  env: {default_steps: 60_000}
  eval: {episodes: 64}

# A goal's one reward has far to travel, and real rewards say little of the size of relabelled ones.
hindsight:
  algo: {n_step: 4, normalize_returns: false}

# Layer norm keeps the values of actions that were never shown within bounds.
demonstrations:
  network: {layer_norm: true}
  algo: {warmup_steps: 0, n_step: 3, tau: 0.01}
