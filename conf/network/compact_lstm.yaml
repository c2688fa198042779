defaults: [compact, _self_]

lstm: 256
