defaults: [fully_conv, _self_]

lstm: 8
