defaults: [gym, _self_]

id: Hopper-v5  # Gymnasium's name for it
