defaults: [general, _self_]

convs: []  # filters, kernel and stride
dense: null
