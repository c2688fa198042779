defaults: [general, _self_]

convs: []
dense: null
