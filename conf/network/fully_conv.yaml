# Vinyals et al. (2017): points are chosen by a 1x1 convolution, at the images' own resolution.
_target_: rl_suite.networks.spatial.FullyConv
_schema_: rl_suite.schemas.networks.FullyConvSettings

convs: [[16, 5], [32, 3]]  # the filters and the kernel of each convolution, for each image
coarse_convs: []  # further convolutions on squares of 4 pixels of all images, so that points see further
pool: 8  # the dense layer reads the maximum of each square of this side; the paper has 1
dense: 256
salience: 3.0  # is added to a point's logit wherever its image is not empty, so that a beginner clicks on things
lstm: 0  # filters of a convolutional LSTM; 0 is none
separate_value: false
subtract_background: false
frame_size: 42  # the side of Atari frames
