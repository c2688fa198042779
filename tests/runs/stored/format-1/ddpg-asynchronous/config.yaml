env:
  name: pendulum
  _target_: rl_suite.envs.gym.Gym
  _schema_: rl_suite.schemas.envs.GymSettings
  num_envs: 1
  default_steps: 30000
  max_episode_steps: null
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  id: Pendulum-v1
  kwargs: {}
  wrappers: []
  rescale_actions: true
  factory: null
algo:
  name: ddpg
  _target_: rl_suite.algorithms.ddpg.DDPG
  _schema_: rl_suite.schemas.algos.DDPGSettings
  total_envs: null
  default_num_envs: null
  lr: 0.0001
  anneal_lr: false
  lr_schedule: linear
  lr_warmup: 0.0
  optimizer:
    name: adam
    momentum: 0.9
    decay: 0.999
    epsilon: 1.0e-08
    weight_decay: null
  gamma: 0.99
  tau: 0.001
  batch_size: 8
  replay_size: 1000000
  warmup_steps: 0
  updates_per_step: 1.0
  publish_every: 32
  exchange_every: 1
  normalize_observations: false
  normalize_returns: false
  aggregate: null
  n_step: 1
  priorities:
    enabled: false
    exponent: 0.5
    correction: 0.4
  hindsight:
    enabled: false
    strategy: future
    share: 0.8
  critic_lr: 0.001
  critic_weight_decay: 0.0
  noise:
    kind: ou
    sigma: 0.2
    theta: 0.15
network:
  name: mlp
  _target_: rl_suite.networks.torso.Torso
  _schema_: rl_suite.schemas.networks.TorsoSettings
  lstm: 0
  gru: 0
  separate_value: null
  frame_size: 42
  subtract_background: true
  scale_floats: true
  convs: []
  padding: valid
  dense: null
  needs_image: false
  hidden:
  - 8
  - 8
  action_layer: 1
  activation: relu
  vector_activation: relu
  layer_norm: false
  init: fan_in
  vector_layer: null
cluster:
  name: local
  in_process: false
  ps: 1
  workers: 2
  threads: null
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
experiment: ddpg_classic
tuned_by:
- ddpg for pendulum
total_steps: 200
total_episodes: null
max_seconds: null
schedule_steps: null
stop_at_score: null
seed: 0
run_dir: ddpg-asynchronous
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
  every_steps: 10000
  episodes: 2
  policy: greedy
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
