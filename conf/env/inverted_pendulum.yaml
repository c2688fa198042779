defaults: [gym, _self_]

id: InvertedPendulum-v5
default_steps: 50_000
