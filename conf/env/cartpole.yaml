defaults: [gym, _self_]

id: CartPole-v1  # Gymnasium's name for it
default_steps: 400_000
