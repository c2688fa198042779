# What network=auto stands for. The first match counts.
algo:
  spiral: painter
  td_leaf: piece_square
  dqn: general
  ddpg: general
  td3: general
  sac: general
env:
  sc2: fully_conv
  sc2_sim: fully_conv
otherwise: general
