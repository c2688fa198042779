# Mnih et al. (2013), and the A3C paper.
defaults: [compact, _self_]

convs: [[16, 8, 4], [32, 4, 2]]  # the filters, kernel and stride of each convolution
dense: 256
subtract_background: false
frame_size: 84
