defaults: [local, _self_]

ps: 1
workers: 4
