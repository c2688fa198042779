# Reads any observation: small convolutions for each image, and hidden layers for a vector.
_target_: rl_suite.networks.torso.Torso
_schema_: rl_suite.schemas.networks.TorsoSettings

convs: [[16, 4, 2], [32, 4, 2]]  # the filters, kernel and stride of each convolution
padding: valid  # the padding of the convolutions: valid or same
dense: 128  # the units of the dense layer after the convolutions
dense_norm: null  # gives the dense layer's sums a mean of 0 and this deviation, before the activation
activation: relu
subtract_background: true  # take the running mean image off; otherwise pixels are divided by 255
scale_floats: true  # standardise images of real numbers by running statistics
frame_size: 42  # the side of Atari frames
needs_image: false  # true refuses an environment without one

hidden: [64, 64]  # the units of each hidden layer, used if the observation has a vector or there are no convolutions
action_layer: 0  # the hidden layer whose input a Q function joins the action to
vector_activation: tanh  # the activation of the hidden layers: relu, elu, tanh or silu
layer_norm: false  # normalises each hidden layer before its activation
vector_layer: null  # units of a tanh layer that the vector goes through first

lstm: 0  # the units of an LSTM; 0 is none
gru: 0  # the units of a GRU in place of an LSTM; 0 is none
separate_value: null  # a second torso for the value; null is yes unless there are images
init: he  # how the first weights are drawn: he, or fan_in for U(+-1 / sqrt(inputs))
