defaults: [gym, _self_]

id: Acrobot-v1
default_steps: 200_000
