defaults: [nature, _self_]

lstm: 256
