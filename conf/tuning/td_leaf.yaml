# Never losing takes a right value for rare positions too: many small updates, and much exploring.
tictactoe:
  network: {hidden: [128, 64]}
  algo: {lr: 1.0e-2, unroll: 4, epsilon: 0.4}

# docs/results.md has the matches behind these.
chess:
  algo: {selective: true}
chess auto: &sparse
  network: {inputs: relative, init_scale: 0.1}
  algo: {lr: 2.0e-3, replay_ratio: 2.0}
chess piece_square: *sparse
