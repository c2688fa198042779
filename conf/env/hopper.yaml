defaults: [gym, _self_]

id: Hopper-v5
