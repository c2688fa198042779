defaults: [gym, _self_]

id: Hopper-v5
default_steps: 1_000_000
