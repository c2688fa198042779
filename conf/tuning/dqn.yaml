# docs/reference/tuning.md says how these sections are chosen. Later ones win.
auto: &dense
  network: {hidden: [128, 128], vector_activation: relu, layer_norm: true}
general: *dense
mlp: *dense

# Each step is drawn twice, so that the learner takes about as long over it as the actor does.
atari:
  algo:
    lr: 5.0e-4
    optimizer: {epsilon: 1.0e-6}
    tau: 0.02
    batch_size: 64
    updates_per_step: 0.03125
    publish_every: 8
    warmup_steps: 10_000
    n_step: 8
    quantiles: 8
    priorities: {enabled: true}
    munchausen: {enabled: false}
    epsilon: {end: 0.05, steps: 50_000}
    normalize_returns: false  # rewards are clipped there already
  eval: {every_steps: 250_000}
atari gym:
  algo: {normalize_returns: true, replay_size: 50_000}  # its frames are large

acrobot:
  env: {default_steps: 100_000}
cartpole:
  env: {default_steps: 100_000}
lunar_lander:
  env: {default_steps: 200_000}

# Actions that follow a step sought another goal, and the real rewards say little of the new ones.
# Goals often differ by little, far from 0.
hindsight:
  algo: {n_step: 1, gamma: 0.95, normalize_returns: false, normalize_observations: true}

# The first policy is worth following.
demonstrations:
  algo: {warmup_steps: 0, epsilon: {steps: 0}, normalize_observations: true}
