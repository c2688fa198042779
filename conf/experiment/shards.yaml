# @package _global_
# Two marines collect shards in the StarCraft simulator. It suits algo=a3c and algo=feudal.
defaults:
  - override /env: sc2_sim
  - override /network: fully_conv_wide

total_steps: 400_000
env:
  map: CollectMineralShards
  queued_orders: false
  minimap_actions: false
  screen_layers: [player_relative]
  minimap_layers: [selected]  # shards on the minimap would be taken for shards on the screen
network:
  convs: [[16, 3]]
  dense: 64
  salience: 0.0
algo:
  gamma: 0.85  # the next shard is only a few steps away
  gae_lambda: 0.85
  entropy: 1.0e-3
eval:
  every_steps: null
  episodes: 64
