defaults: [gym, _self_]

id: Acrobot-v1  # Gymnasium's name for it
default_steps: 200_000
