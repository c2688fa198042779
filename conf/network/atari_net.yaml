# Vinyals et al. (2017): strided convolutions, and a point's x and y chosen separately.
defaults: [nips, _self_]

scale_floats: false  # off, because StarCraft's feature layers come scaled
padding: same
dense: null
vector_layer: 32
hidden: [256]
vector_activation: relu
