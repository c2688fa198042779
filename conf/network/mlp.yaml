defaults: [general, _self_]

convs: []  # the filters, kernel and stride of each convolution
dense: null
