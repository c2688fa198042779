defaults: [gym, _self_]

id: Pendulum-v1  # Gymnasium's name for it
