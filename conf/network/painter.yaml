# SPIRAL's policy and discriminator, sized for a CPU.
_target_: rl_suite.networks.painter.Painter
_schema_: rl_suite.schemas.networks.PainterSettings

downscale: 2  # the policy sees the mean of each square of this side
convs: [[16, 4, 4], [32, 4, 2]]  # filters, kernel and stride
blocks: 0  # residual ones, after the convolutions and in each decoder
dense: 128
lstm: 128
noise: 10  # numbers drawn for each episode, when unconditional
decoder: [8]  # filters of the layers that each double a 4x4 map of a point's logits
sight: [1, 3, 6, 9, 12]  # points are also chosen by the means of squares this many cells wide
sight_filters: 8  # and by a layer on those means
discriminator: [8, 16, 32, 32]  # filters of its 5x5 convolutions
