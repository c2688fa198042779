defaults: [ppo, _self_]

_target_: auxiliary.SpeedPPO
