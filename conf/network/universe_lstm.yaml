defaults: [universe, _self_]

lstm: 256
