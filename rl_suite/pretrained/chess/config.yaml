env:
  name: chess
  _target_: rl_suite.games.chess_self_play.ChessSelfPlay
  _schema_: rl_suite.schemas.envs.ChessSettings
  default_steps: 30000000
  max_episode_steps: 200
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  rules: rl_suite.games.chess.Chess
  opening_plies: 6
  match_opening_plies: 4
  positions: null
  position_plies: 36
algo:
  name: td_leaf
  _target_: rl_suite.algorithms.td_leaf.TDLeaf
  _schema_: rl_suite.schemas.algos.TDLeafSettings
  total_envs: 400
  depth: 2
  quiescence: 6
  selective: true
  lr: 0.003
  anneal_lr: true
  lr_schedule: linear
  lr_warmup: 0.0
  optimizer:
    name: adam
    momentum: 0.9
    decay: 0.999
    epsilon: 1.0e-08
    weight_decay: null
  aggregate: 400
  unroll: 12
  td_lambda: 0.35
  epsilon: 0.03
  replay_ratio: 2.0
  replay_size: 500000
  result_weight: 0.0
network:
  name: auto
  _target_: rl_suite.networks.board.BoardValue
  _schema_: rl_suite.schemas.networks.BoardSettings
  inputs: relative
  hidden:
  - 256
  activation: relu
  material: 0.2
  init_scale: 0.1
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
- td_leaf for chess
- td_leaf for chess auto
total_steps: 12000000
total_episodes: null
max_seconds: 1500.0
schedule_steps: null
stop_at_score: null
seed: 101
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
  every_steps: null
  episodes: 200
  policy: greedy
  step_cap: 10000
  env: {}
  at_start: false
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
