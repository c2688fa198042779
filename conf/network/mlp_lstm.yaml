defaults: [mlp, _self_]

lstm: 256
