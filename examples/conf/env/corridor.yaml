defaults: [gym, _self_]

id: corridor:Corridor-v0
kwargs: {length: 6}
log_info: [is_success]
default_steps: 10_000
