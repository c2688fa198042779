env:
  name: tictactoe
  _target_: rl_suite.envs.games.SelfPlay
  _schema_: rl_suite.schemas.envs.GameSettings
  num_envs: 2
  default_steps: 1000000
  max_episode_steps: 20
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  rules: rl_suite.games.tictactoe.TicTacToe
  opening_plies: 4
  match_opening_plies: 0
algo:
  name: td_leaf
  _target_: rl_suite.algorithms.td_leaf.TDLeaf
  _schema_: rl_suite.schemas.algos.TDLeafSettings
  default_num_envs: 100
  depth: 1
  quiescence: 6
  lr: 0.01
  anneal_lr: true
  optimizer:
    name: adam
    momentum: 0.9
    decay: 0.999
    epsilon: 1.0e-08
  aggregate: 2
  unroll: 4
  td_lambda: 0.7
  epsilon: 0.4
network:
  name: auto
  _target_: rl_suite.networks.board.BoardValue
  _schema_: rl_suite.schemas.networks.BoardSettings
  inputs: cells
  hidden:
  - 4
  activation: relu
  material: 0.2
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
  by_hand: false
  ps_hosts: []
  worker_hosts: []
experiment: null
total_steps: 96
total_episodes: null
max_seconds: null
schedule_steps: null
seed: 0
run_dir: td_leaf
init_from: null
device: auto
verbose: false
dry_run: false
job_name: null
task_index: null
checkpoint:
  every_seconds: 60.0
  every_steps: null
  keep: 1
eval:
  every_steps: 200000
  episodes: 2
  policy: greedy
  step_cap: 10000
  env: {}
  at_start: false
  opponent: perfect
  epd: null
  video: false
  video_steps: 3000
wandb:
  mode: disabled
  project: rl_suite
  entity: null
  group: null
  name: null
  tags: []
  artifact: false
tensorboard: false
