env:
  name: cartpole
  _target_: rl_suite.envs.gym.Gym
  _schema_: rl_suite.schemas.envs.GymSettings
  num_envs: 2
  default_steps: 400000
  max_episode_steps: null
  reward_clip: null
  reward_scale: 0.1
  log_info: []
  id: CartPole-v1
  kwargs: {}
  wrappers: []
  rescale_actions: true
algo:
  name: a3c
  _target_: rl_suite.algorithms.a3c.A3C
  _schema_: rl_suite.schemas.algos.A3CSettings
  default_num_envs: 16
  lr: 0.002
  anneal_lr: true
  optimizer:
    name: adam
    momentum: 0.9
    decay: 0.999
    epsilon: 1.0e-05
  gamma: 0.99
  gae_lambda: 0.95
  unroll: 10
  entropy: 0.001
  anneal_entropy: false
  value_weight: 0.25
  max_grad_norm: 0.5
  normalize_advantages: false
  normalize_observations: true
  curiosity:
    enabled: true
    bonus: 0.01
    forward_weight: 0.2
    hidden: 2
network:
  name: mlp_lstm
  _target_: rl_suite.networks.torso.Torso
  _schema_: rl_suite.schemas.networks.TorsoSettings
  lstm: 2
  separate_value: null
  frame_size: 42
  subtract_background: true
  convs: []
  padding: valid
  dense: null
  needs_image: false
  hidden:
  - 4
  action_layer: 0
  activation: relu
  vector_activation: tanh
  layer_norm: false
  init: he
cluster:
  name: single
  in_process: true
  ps: 1
  workers: 1
  threads: 1
  host: 127.0.0.1
  port: null
experiment: null
total_steps: 100
total_episodes: null
max_seconds: null
schedule_steps: null
seed: 0
run_dir: a3c
init_from: null
device: auto
verbose: false
dry_run: false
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
wandb:
  mode: disabled
  project: rl_suite
  entity: null
  group: null
  name: null
  tags: []
