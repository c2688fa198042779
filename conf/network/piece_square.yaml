# One input for each piece on each square, in each player's view. The search updates the first
# layer move by move, so a position costs a few hundred additions.
_target_: rl_suite.networks.board.BoardValue
_schema_: rl_suite.schemas.networks.BoardSettings

inputs: cells  # what the network sees: cells, relative to mirror them by the king's wing, or summary for dense features
hidden: [128]
activation: relu  # relu, tanh, or squared for the squared clipped ReLU
material: 0.2  # what a pawn adds inside the last tanh; 0 learns it from nothing
init_scale: 1.0  # scales the first layer's random weights, which add noise to every evaluation
