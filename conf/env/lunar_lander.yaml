defaults: [gym, _self_]

id: LunarLander-v3
