# Never losing takes a right value for rare positions too: many small updates, and much exploring.
tictactoe:
  network: {hidden: [128, 64]}
  algo: {lr: 1.0e-2, unroll: 4, epsilon: 0.4}

# benchmarks/chess_duels.py plays the matches by which to judge a change to these.
chess:
  algo: {selective: true}
# Noise in the targets limits it: a second ply pays for itself, and games' results do harm.
chess auto: &sparse
  network: {inputs: relative, hidden: [256], init_scale: 0.1}
  algo:
    lr: 3.0e-3
    depth: 2
    td_lambda: 0.35
    replay_ratio: 2.0
    total_envs: 400  # 800 learn less from a ply
    aggregate: 400
chess piece_square: *sparse

# With no captures to follow, it takes a second ply to see a threat.
game:
  network: {hidden: [256, 32], init_scale: 0.3}
  algo:
    lr: 3.0e-3  # at 1e-2 the second layer's units die, and at times all of them
    lr_warmup: 0.02
    depth: 2
    epsilon: 0.1
    replay_ratio: 2.0
    total_envs: 200
    aggregate: 200
