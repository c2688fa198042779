defaults: [gym, _self_]

id: Swimmer-v5
