env:
  name: cartpole
  _target_: rl_suite.envs.gym.Gym
  _schema_: rl_suite.schemas.envs.GymSettings
  num_envs: null
  default_steps: 100000
  max_episode_steps: null
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  id: CartPole-v1
  kwargs: {}
  wrappers: []
  rescale_actions: true
  factory: null
algo:
  name: dqn
  _target_: rl_suite.algorithms.dqn.DQN
  _schema_: rl_suite.schemas.algos.DQNSettings
  total_envs: 4
  default_num_envs: null
  lr: 0.001
  anneal_lr: true
  lr_schedule: linear
  lr_warmup: 0.0
  optimizer:
    name: adam
    momentum: 0.9
    decay: 0.999
    epsilon: 1.0e-08
    weight_decay: null
  gamma: 0.99
  tau: 0.1
  batch_size: 8
  replay_size: 1000000
  warmup_steps: 32
  updates_per_step: 0.25
  publish_every: 64
  exchange_every: null
  normalize_observations: false
  normalize_returns: true
  aggregate: null
  n_step: 5
  priorities:
    enabled: true
    exponent: 0.5
    correction: 0.4
  hindsight:
    enabled: false
    strategy: future
    share: 0.8
  double: false
  dueling: true
  quantiles: 1
  munchausen:
    enabled: true
    temperature: 0.03
    weight: 0.9
    floor: -1.0
  epsilon:
    start: 1.0
    end: 0.1
    steps: 20000
    spread: 2.0
    evaluation: 0.001
  target_every: 1
  max_grad_norm: 10.0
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
  - 8
  - 8
  action_layer: 0
  activation: relu
  vector_activation: relu
  layer_norm: true
  init: he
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
experiment: null
tuned_by:
- dqn for auto
- dqn for cartpole
total_steps: 300
total_episodes: null
max_seconds: null
schedule_steps: null
stop_at_score: null
seed: 0
run_dir: dqn-priorities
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
