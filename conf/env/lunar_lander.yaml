defaults: [gym, _self_]

id: LunarLander-v3  # Gymnasium's name for it
