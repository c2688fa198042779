defaults: [gym, _self_]

id: Reacher-v5
