env:
  name: mspacman
  _target_: rl_suite.envs.atari.Atari
  _schema_: rl_suite.schemas.envs.AtariSettings
  default_steps: 10000000
  max_episode_steps: null
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  game: ms_pacman
  sticky: 0.25
  frame_size: 42
  frame_skip: 4
  frame_stack: 4
  noop_max: 30
  life_ends_return: true
  full_action_space: false
  wrappers: []
algo:
  name: a3c
  _target_: rl_suite.algorithms.a3c.A3C
  _schema_: rl_suite.schemas.algos.A3CSettings
  total_envs: 64
  lr: 0.0014
  anneal_lr: true
  lr_schedule: linear
  lr_warmup: 0.0
  entropy: 0.03
  anneal_entropy: true
  optimizer:
    name: adam
    momentum: 0.5
    decay: 0.999
    epsilon: 1.0e-05
    weight_decay: null
  gamma: 0.99
  gae_lambda: 0.95
  unroll: 20
  value_weight: 0.25
  bounds_weight: 0.1
  max_grad_norm: 0.5
  normalize_advantages: false
  normalize_observations: false
  normalize_returns: true
  max_reward_scale: 5.0
  aggregate: null
  envs_per_update: 32
  whitening: 0.4
  curiosity:
    enabled: false
    bonus: 0.01
    forward_weight: 0.2
    hidden: 256
network:
  name: auto
  _target_: rl_suite.networks.torso.Torso
  _schema_: rl_suite.schemas.networks.TorsoSettings
  lstm: 0
  gru: 0
  separate_value: null
  frame_size: 42
  subtract_background: true
  scale_floats: true
  convs:
  - - 16
    - 4
    - 2
  - - 32
    - 4
    - 2
  padding: valid
  dense: 256
  needs_image: false
  hidden:
  - 64
  - 64
  action_layer: 0
  activation: relu
  vector_activation: tanh
  layer_norm: false
  init: he
  vector_layer: null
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
- a3c for atari
- a3c for a3c native normalized
- a3c for a3c native auto
total_steps: 5500000
total_episodes: null
max_seconds: null
schedule_steps: null
stop_at_score: null
seed: 4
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
  episodes: 30
  policy: sample
  step_cap: 10000
  env: {}
  at_start: false
  opponent: null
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
