# docs/reference/tuning.md says how these sections are chosen. Later ones win.
continuous:
  algo:
    unroll: 16
    entropy: 0.0
    normalize_advantages: true
    normalize_observations: true
# As for PPO.
short continuous:
  algo: {gamma: 0.98}
very_short continuous:
  algo: {gamma: 0.95}

# Rewards are clipped there already. With a constant entropy bonus, a sampled policy stalls a few
# points short of winning Pong.
atari:
  algo: {anneal_entropy: true, normalize_returns: false}
atari gym:
  algo: {normalize_returns: true, max_reward_scale: 5.0}
# Clipping makes a ghost worth one pellet, so rewards are scaled instead. Rare ones are scaled up
# only a little: 19 times as large, they drown the entropy bonus, and Breakout's policy collapses.
a3c native normalized:
  env: {reward_clip: null}
  algo: {normalize_returns: true, max_reward_scale: 5.0, entropy: 0.03}
# The emulator takes most of the time, so more work on each gradient costs little. Without the norm
# the features grow, each update moves the policy further, and the policy collapses. The entropy's
# weight suits every game only beside normalised advantages. Fewer games would not keep 32 cores busy.
a3c native compact: &steady
  network: {dense: 256, dense_norm: 1.5}
  algo:
    lr: 1.4e-3
    optimizer: {name: adamw, weight_decay: 0.1, momentum: 0.5}  # more holds early learning back
    total_envs: 64
    envs_per_update: 32
    unroll: 16
    gae_lambda: 0.85
    normalize_advantages: true
    entropy: 0.005
    entropy_barrier: true  # 0.01 without it is too much for Road Runner, and 0.003 too little for Freeway
    whitening: 0.4
# In frames of 42 pixels a ball or a bullet is a smear.
a3c native auto: &sharp
  <<: *steady
  network: {frame_size: 84, convs: [[16, 8, 4], [32, 4, 2], [32, 3, 1]], dense: 256, dense_norm: 1.5}
a3c native general: *sharp

# A cart that drifts off the track does so over a hundred steps. Short rollouts rarely show the
# policy that, and stale gradients act as momentum of their own.
classic_control discrete:
  algo:
    lr: 3.0e-3
    optimizer: {momentum: 0.5}
    gae_lambda: 0.99
    total_envs: 16
    envs_per_update: 8
    unroll: 64
    entropy: 0.001
pendulum:
  env: {default_steps: 400_000}
  algo: {lr: 3.0e-3}

# Stepping hundreds of environments in a batch costs little more than stepping one.
batch:
  env: {default_steps: 5_000_000}
  algo: {lr: 3.0e-3, total_envs: 256, envs_per_update: 128}
  eval: {every_steps: 1_000_000}

# A point alone has 7 nats of entropy, so its weight is small.
sc2_sim:
  algo:
    lr: 2.0e-3
    optimizer: {epsilon: 1.0e-7}
    gamma: 0.95
    gae_lambda: 0.9
    total_envs: 16
    envs_per_update: 8
    unroll: 16
    entropy: 1.0e-4
    normalize_returns: false
# This network is cheap, and has to learn each place on its own: larger batches, and more exploring.
sc2_sim atari_net a3c:
  algo: {lr: 1.0e-3, total_envs: 64, envs_per_update: 32, unroll: 8, entropy: 1.0e-3}
sc2_sim fully_conv_wide a3c:
  algo: {total_envs: 32, envs_per_update: 16, unroll: 8}
sc2:
  algo: {total_envs: 8}  # each is a process of the game

# A cloned policy is narrow, so its steps are small, and start from nearly nothing.
demonstrations:
  algo: {lr: 3.0e-4, lr_warmup: 0.2, normalize_observations: true}
demonstrations continuous:
  algo: {lr: 1.0e-3, entropy: 0.03, anneal_entropy: true}
