# Never losing takes a right value for rare positions too: many small updates, and much exploring.
tictactoe:
  network: {hidden: [128, 64]}
  algo: {lr: 1.0e-2, unroll: 4, epsilon: 0.4}
