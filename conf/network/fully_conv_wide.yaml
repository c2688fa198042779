# Cheaper than fully_conv, and each point sees 12 pixels each way where that sees 3.
defaults: [fully_conv, _self_]

convs: [[8, 3]]  # the filters and the kernel of each convolution, for each image
coarse_convs: [[32, 3], [16, 5]]
