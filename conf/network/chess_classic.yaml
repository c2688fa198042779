# 171 features of pieces, attacks and mobility, and castling rights, into two wide layers.
defaults: [piece_square, _self_]

inputs: summary
hidden: [1000, 1000]
activation: tanh
