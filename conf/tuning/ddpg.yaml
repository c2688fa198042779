# docs/configuration.md says how these sections are chosen. Later ones win.
auto: &dense
  network: {hidden: [256, 256], vector_activation: relu, init: fan_in}
general: *dense
mlp: *dense

# As for PPO.
short continuous:
  algo: {gamma: 0.98}
very_short continuous:
  algo: {gamma: 0.95}

# Each publication takes a dozen calls to the server, which keep the learner from its cores. These
# tasks need so many updates that the actors' older weights matter little.
mujoco:
  algo: {publish_every: 128}
# A step costs a hundredth of an update, so fewer updates reach a score sooner.
half_cheetah:
  algo: {updates_per_step: 0.5, tau: 0.01, warmup_steps: 5000}
inverted_pendulum:
  env: {default_steps: 30_000}
pendulum:
  env: {default_steps: 30_000}
  algo: {tau: 0.02, warmup_steps: 1000}
  eval: {episodes: 64}  # the score depends much on where an episode starts
reacher:
  env: {default_steps: 60_000}
  algo: {tau: 0.02}
  eval: {episodes: 64}

# A goal's one reward has far to travel, and real rewards say little of the size of relabelled ones.
hindsight:
  algo: {n_step: 4, normalize_returns: false}

# Layer norm keeps the values of actions that were never shown within bounds.
demonstrations:
  network: {layer_norm: true}
  algo: {warmup_steps: 0, n_step: 3, tau: 0.01}
