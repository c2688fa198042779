env:
  name: game
  _target_: rl_suite.games.self_play.SelfPlay
  _schema_: rl_suite.schemas.envs.GameSettings
  default_steps: 20000000
  max_episode_steps: 500
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  rules: rl_suite.games.connect_four:ConnectFour
  opening_plies: 8
  match_opening_plies: 2
algo:
  name: td_leaf
  _target_: rl_suite.algorithms.td_leaf.TDLeaf
  _schema_: rl_suite.schemas.algos.TDLeafSettings
  total_envs: 200
  depth: 2
  quiescence: 6
  selective: false
  lr: 0.003
  anneal_lr: true
  lr_schedule: linear
  lr_warmup: 0.02
  optimizer:
    name: adam
    momentum: 0.9
    decay: 0.999
    epsilon: 1.0e-08
    weight_decay: null
  aggregate: 200
  unroll: 12
  td_lambda: 0.7
  epsilon: 0.1
  replay_ratio: 2.0
  replay_size: 500000
  result_weight: 0.0
network:
  name: auto
  _target_: rl_suite.networks.board.BoardValue
  _schema_: rl_suite.schemas.networks.BoardSettings
  inputs: cells
  hidden:
  - 256
  - 32
  activation: relu
  material: 0.2
  init_scale: 0.3
cluster:
  name: single
  in_process: true
  ps: 1
  workers: 1
  threads: 1
  host: 127.0.0.1
  port: null
  hang_seconds: 60.0
  nodes: 1
  peer_seconds: 300.0
  admit_all: false
  private: true
  interface: null
  shared_memory: true
  by_hand: false
  ps_hosts: []
  worker_hosts: []
experiment: null
tuned_by:
- td_leaf for game
total_steps: 20000000
total_episodes: null
max_seconds: null
schedule_steps: null
stop_at_score: null
seed: 1
run_dir: null
init_from: null
demonstrations: null
device: auto
actors_use_gpus: false
verbose: false
dry_run: false
job_name: null
task_index: null
checkpoint:
  every_seconds: 60.0
  every_steps: null
  keep: 3
eval:
  every_steps: 2000000
  episodes: 200
  policy: greedy
  step_cap: 10000
  env: {}
  at_start: true
  opponent: material
  epd: null
  video: false
  video_steps: 3000
wandb:
  mode: disabled
  project: null
  entity: null
  group: null
  name: null
  tags: []
  artifact: false
tensorboard: false
