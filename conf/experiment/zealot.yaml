# @package _global_
# A stalker learns to kite a zealot in the StarCraft simulator. It suits algo=a3c and algo=feudal.
defaults:
  - override /env: sc2_sim
  - override /network: fully_conv_wide

total_steps: 1_000_000
env:
  map: DefeatSingleZealot
  queued_orders: false
  damage_reward: 0.01  # a first kill takes a dozen shots on the run, which chance does not find
  screen_layers: [player_relative]
  minimap_layers: [selected]
network:
  dense: 64
  salience: 0.0
algo:
  gamma: 0.95
  entropy: 5.0e-4
eval:
  every_steps: null
  episodes: 64
