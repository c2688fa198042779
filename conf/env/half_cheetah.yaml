defaults: [gym, _self_]

id: HalfCheetah-v5
