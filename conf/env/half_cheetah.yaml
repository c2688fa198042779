defaults: [gym, _self_]

id: HalfCheetah-v5  # Gymnasium's name for it
