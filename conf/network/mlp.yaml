defaults: [auto, _self_]

convs: []
dense: null
