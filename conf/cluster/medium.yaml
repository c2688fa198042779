defaults: [local, _self_]

ps: 2
workers: 16
