sc2_sim:
  algo:
    lr: 2.0e-3
    optimizer: {epsilon: 1.0e-7}
    gae_lambda: 0.9
    total_envs: 8
    envs_per_update: 4
    entropy: 1.0e-4
