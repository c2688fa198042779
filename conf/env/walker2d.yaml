defaults: [gym, _self_]

id: Walker2d-v5  # Gymnasium's name for it
