defaults: [gym, _self_]

id: Reacher-v5  # Gymnasium's name for it
