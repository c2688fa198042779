env:
  name: cartpole
  _target_: rl_suite.envs.gym.Gym
  _schema_: rl_suite.schemas.envs.GymSettings
  num_envs: 2
  default_steps: 400000
  max_episode_steps: 20
  reward_clip: null
  reward_scale: 0.1
  log_info: []
  id: CartPole-v1
  kwargs: {}
  wrappers: []
  rescale_actions: true
algo:
  name: impala
  _target_: rl_suite.algorithms.impala.Impala
  _schema_: rl_suite.schemas.algos.ImpalaSettings
  default_num_envs: 8
  lr: 0.003
  anneal_lr: true
  optimizer:
    name: adam
    momentum: 0.5
    decay: 0.999
    epsilon: 1.0e-05
  gamma: 0.99
  gae_lambda: 0.99
  unroll: 8
  entropy: 0.001
  anneal_entropy: false
  value_weight: 0.25
  max_grad_norm: 0.5
  normalize_advantages: false
  normalize_observations: false
  aggregate: null
  batch_size: 2
  queue_batches: 2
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
  by_hand: false
  ps_hosts: []
  worker_hosts: []
experiment: null
total_steps: 96
total_episodes: null
max_seconds: null
schedule_steps: null
seed: 0
run_dir: impala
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
  every_steps: 100000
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
