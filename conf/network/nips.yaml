# Mnih et al. (2013), and the A3C paper.
defaults: [compact, _self_]

convs: [[16, 8, 4], [32, 4, 2]]  # filters, kernel and stride
dense: 256
subtract_background: false
frame_size: 84
