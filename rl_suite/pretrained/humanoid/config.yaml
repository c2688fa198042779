env:
  name: humanoid
  _target_: rl_suite.envs.gym.Gym
  _schema_: rl_suite.schemas.envs.GymSettings
  default_steps: 1000000
  max_episode_steps: null
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  id: Humanoid-v5
  kwargs: {}
  rescale_actions: true
  factory: null
  made_by: null
  wrappers: []
  prefer_batch: true
  critic_only: []
algo:
  name: sac
  _target_: rl_suite.algorithms.sac.SAC
  _schema_: rl_suite.schemas.algos.SACSettings
  total_envs: 16
  lr: 0.003
  anneal_lr: true
  lr_schedule: linear
  lr_warmup: 0.0
  optimizer:
    name: soap
    momentum: 0.9
    decay: 0.99
    epsilon: 1.0e-08
    weight_decay: null
  gamma: 0.99
  tau: 0.05
  batch_size: 256
  replay_size: 1000000
  warmup_steps: 5000
  updates_per_step: 0.125
  publish_every: 32
  asynchronous: false
  normalize_observations: true
  normalize_returns: true
  aggregate: null
  n_step: null
  priorities:
    enabled: false
    exponent: 0.5
    correction: 0.4
  hindsight:
    enabled: false
    strategy: future
    share: 0.8
  critic_lr: 0.003
  critic_weight_decay: 0.0
  delay: 2
  entropy: 0.2
  learn_entropy: true
  target_entropy: -0.5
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
  dense: 128
  needs_image: false
  hidden:
  - 192
  - 192
  action_layer: 0
  activation: relu
  vector_activation: relu
  layer_norm: true
  init: fan_in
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
- sac for auto
- sac for dense
- sac for dense mujoco
total_steps: null
total_episodes: null
max_seconds: 900.0
schedule_steps: null
stop_at_score: null
seed: 11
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
  episodes: 20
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
