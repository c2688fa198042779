# docs/configuration.md says how these sections are chosen. Later ones win.
auto: &dense
  network: {hidden: [128, 128], vector_activation: relu, layer_norm: true}
general: *dense
mlp: *dense

# The emulator is slow and a gradient of images slower, so each step is drawn only four times.
atari:
  algo:
    lr: 5.0e-4
    batch_size: 64
    updates_per_step: 0.0625
    publish_every: 16
    warmup_steps: 10_000
    epsilon: {steps: 100_000}
    normalize_returns: false  # rewards are clipped there already
  eval: {every_steps: 250_000}
atari gym:
  algo: {normalize_returns: true, replay_size: 50_000}  # its frames are large

# Actions that follow a step sought another goal, and the real rewards say little of the new ones.
hindsight:
  algo: {n_step: 1, gamma: 0.95, normalize_returns: false}
