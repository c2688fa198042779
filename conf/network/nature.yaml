# Mnih et al. (2015).
defaults: [nips, _self_]

convs: [[32, 8, 4], [64, 4, 2], [64, 3, 1]]  # the filters, kernel and stride of each convolution
dense: 512
