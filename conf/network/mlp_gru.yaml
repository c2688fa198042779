defaults: [mlp, _self_]

gru: 256
