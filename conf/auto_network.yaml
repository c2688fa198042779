# What network=auto stands for. The first match counts.
algo:
  td_leaf: piece_square
env: {}
otherwise: general
