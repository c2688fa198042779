# @package _global_
network:
  hidden: [256, 256]
  vector_activation: relu
  init: fan_in
