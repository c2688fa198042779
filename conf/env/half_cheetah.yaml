defaults: [gym, _self_]

id: HalfCheetah-v5
default_steps: 1_000_000
