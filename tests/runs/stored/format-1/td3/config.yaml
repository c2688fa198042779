env:
  name: pendulum
  _target_: rl_suite.envs.gym.Gym
  _schema_: rl_suite.schemas.envs.GymSettings
  num_envs: 2
  default_steps: 20000
  max_episode_steps: 20
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  id: Pendulum-v1
  kwargs: {}
  wrappers: []
  rescale_actions: true
algo:
  name: td3
  _target_: rl_suite.algorithms.td3.TD3
  _schema_: rl_suite.schemas.algos.TD3Settings
  default_num_envs: 4
  lr: 0.001
  critic_lr: 0.001
  anneal_lr: true
  critic_weight_decay: 0.0
  optimizer:
    name: adam
    momentum: 0.9
    decay: 0.999
    epsilon: 1.0e-08
  gamma: 0.98
  tau: 0.02
  batch_size: 8
  replay_size: 1000000
  warmup_steps: 16
  updates_per_step: 1.0
  exchange_every: 16
  normalize_observations: false
  aggregate: null
  noise:
    kind: gaussian
    sigma: 0.1
    theta: 0.15
  delay: 2
  target_noise: 0.2
  target_noise_clip: 0.5
network:
  name: auto
  _target_: rl_suite.networks.torso.Torso
  _schema_: rl_suite.schemas.networks.TorsoSettings
  lstm: 0
  separate_value: null
  frame_size: 42
  subtract_background: true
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
  - 4
  action_layer: 0
  activation: relu
  vector_activation: relu
  layer_norm: false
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
  by_hand: false
  ps_hosts: []
  worker_hosts: []
experiment: null
total_steps: 96
total_episodes: null
max_seconds: null
schedule_steps: null
seed: 0
run_dir: td3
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
  project: rl_suite
  entity: null
  group: null
  name: null
  tags: []
  artifact: false
tensorboard: false
