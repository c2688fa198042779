# @package _global_
defaults: [sac, _self_]

algo:
  _target_: auxiliary.SpeedSAC
