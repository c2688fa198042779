defaults: [local, _self_]

ps: 4
workers: 64
