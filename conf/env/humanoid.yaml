defaults: [gym, _self_]

id: Humanoid-v5  # Gymnasium's name for it
