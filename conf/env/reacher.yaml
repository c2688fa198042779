defaults: [gym, _self_]

id: Reacher-v5
default_steps: 100_000
