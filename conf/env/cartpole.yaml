defaults: [gym, _self_]

id: CartPole-v1
default_steps: 400_000
