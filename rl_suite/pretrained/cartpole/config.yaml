env:
  name: cartpole
  _target_: rl_suite.envs.gym.Gym
  _schema_: rl_suite.schemas.envs.GymSettings
  default_steps: 200000
  max_episode_steps: null
  reward_clip: null
  reward_scale: 1.0
  log_info: []
  id: CartPole-v1
  kwargs: {}
  rescale_actions: true
  factory: null
  made_by: null
  wrappers: []
  prefer_batch: false
  critic_only: []
algo:
  name: ppo
  _target_: rl_suite.algorithms.ppo.PPO
  _schema_: rl_suite.schemas.algos.PPOSettings
  total_envs: 16
  lr: 0.001
  anneal_lr: true
  lr_schedule: linear
  lr_warmup: 0.0
  entropy: 0.0
  anneal_entropy: false
  optimizer:
    name: adam
    momentum: 0.9
    decay: 0.999
    epsilon: 1.0e-05
    weight_decay: null
  gamma: 0.99
  gae_lambda: 0.99
  unroll: 128
  value_weight: 0.25
  bounds_weight: 0.1
  max_grad_norm: 0.5
  normalize_advantages: true
  normalize_observations: true
  normalize_returns: true
  max_reward_scale: null
  aggregate: null
  envs_per_update: null
  whitening: null
  clip: 0.2
  max_kl: null
  initial_std: 1.0
  epochs: 8
  minibatch_size: 512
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
- ppo for classic_control discrete
- ppo for cartpole
total_steps: 200000
total_episodes: null
max_seconds: null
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
  every_steps: 100000
  episodes: 64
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
