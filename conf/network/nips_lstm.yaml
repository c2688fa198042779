defaults: [nips, _self_]

lstm: 256
