defaults: [gym, _self_]

id: Pendulum-v1
