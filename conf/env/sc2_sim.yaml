# @package _global_
# A simulator of three StarCraft II mini-games. It needs no game, and has the spaces of env=sc2.
env:
  _target_: rl_suite.envs.starcraft.simulator.env.Simulator
  _schema_: rl_suite.schemas.starcraft.SimulatorSettings

  map: MoveToBeacon  # the map; the simulator also has CollectMineralShards and DefeatSingleZealot
  step_mul: 8  # game loops to an action; a game second has 16
  screen_size: 32  # the screen's size in pixels: a side, or [width, height]
  minimap_size: 32  # the minimap's size in pixels: a side, or [width, height]
  screen_layers: [player_relative, selected, unit_hit_points_ratio, unit_shields_ratio]  # which of pysc2's feature layers the screen shows
  minimap_layers: [player_relative, selected]  # which of pysc2's feature layers the minimap shows
  queued_orders: true  # false makes every order replace the last, which is far easier to learn
  minimap_actions: true  # false masks every function that points at the minimap, the camera's too
  damage_reward: 0.0  # a training reward for each point of damage dealt, and a penalty for each taken; scores leave it out

  default_steps: 1_000_000
  max_episode_steps: null  # the most steps of an episode; null leaves the end to the map
  reward_clip: null  # training rewards are clipped to +-this, and then scaled; scores stay raw
  reward_scale: 1.0
  log_info: []  # keys of an episode's last info to log, as episode/KEY

eval:
  policy: sample
