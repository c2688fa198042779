# Rewards are clipped there already.
atari:
  algo: {normalize_returns: false}

# Returns of about 1. With larger ones the critics, which read LSTMs, learn next to nothing here.
classic_control:
  algo: {max_reward_scale: 0.01, intrinsic_weight: 0.002, entropy: 0.001, worker_gamma: 0.99}

sc2_sim:
  algo:
    lr: 2.0e-3
    optimizer: {epsilon: 1.0e-7}
    gae_lambda: 0.9
    total_envs: 8
    envs_per_update: 4
    entropy: 1.0e-4
    normalize_returns: false
# Short goals and a thin embedding make its steps nearly as cheap as A3C's.
sc2_sim fully_conv_wide:
  algo:
    worker_gamma: ${algo.gamma}
    horizon: 4
    dilation: 4
    embedding: 4
    unroll: 16
    total_envs: 16
    envs_per_update: 8

# As for A3C.
batch:
  env: {default_steps: 5_000_000}
  algo: {total_envs: 256, envs_per_update: 128}
  eval: {every_steps: 1_000_000}
