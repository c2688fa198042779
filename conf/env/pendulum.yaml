defaults: [gym, _self_]

id: Pendulum-v1
default_steps: 30_000
