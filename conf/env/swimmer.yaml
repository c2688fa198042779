defaults: [gym, _self_]

id: Swimmer-v5  # Gymnasium's name for it
