# The sizes of Ganin et al. (2018).
defaults: [painter, _self_]

downscale: 1
convs: [[32, 5, 1], [32, 4, 2], [32, 4, 2], [32, 4, 2]]  # the filters, kernel and stride of each convolution
blocks: 8  # the residual blocks after the convolutions, and in each decoder
dense: 256
lstm: 256  # units of the LSTM
decoder: [32, 32, 32]
sight: []
discriminator: [64, 128, 256, 512]
