# SPIRAL's policy and discriminator, sized for a CPU. conf/tuning/spiral.yaml changes them for strokes.
_target_: rl_suite.networks.painter.Painter
_schema_: rl_suite.schemas.networks.PainterSettings

downscale: 2  # the policy sees the mean of each square of this side
convs: [[16, 4, 4], [32, 4, 2]]  # the filters, kernel and stride of each convolution
blocks: 0  # the residual blocks after the convolutions, and in each decoder
dense: 128
lstm: 128  # units of the LSTM
noise: 10  # numbers drawn for each episode, when unconditional
styles: 0  # each episode draws one of this many, which has its own habits for each stroke
variations: 0  # how many of the noise's numbers vary a style's habits; with any, poor styles also become rare

# A point's logits are the sum of the next three, and any of them may be left out.
decoder: [8]  # filters of the layers that each double a 4x4 map
aim: null  # a bell around a learned place; this is its first width, as a share of the side
sight: [1, 3, 6, 9, 12]  # the means of squares this many cells wide, around the point
sight_filters: 8  # the filters of a layer on what sight shows; 0 is none
gain_sizes: []  # env.brush_sizes, to see how much a dab would lower the error at each point, in place of sight
path_samples: 1  # places along a stroke that sight looks at; with several, size and ink do too

discriminator: [8, 16, 32, 32]  # the filters of the discriminator's 5x5 convolutions
discriminator_dense: []  # the units of the discriminator's dense layers
discriminator_pixels: null  # the discriminator sees a picture shrunk to about this side; null leaves it whole
