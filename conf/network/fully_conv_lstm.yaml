defaults: [fully_conv, _self_]

lstm: 8  # filters of the convolutional LSTM
