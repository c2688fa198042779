env:
  name: paint_mnist
  _target_: rl_suite.envs.painting.digits.PaintDigits
  _schema_: rl_suite.schemas.painting.DigitsSettings
  num_envs: null
  default_steps: 1000000
  max_episode_steps: null
  reward_clip: null
  reward_scale: 1.0
  log_info:
  - pixel_error
  - blank_pixel_error
  size: 16
  strokes: 2
  grid: 8
  brush_sizes:
  - 0.06
  - 0.09
  - 0.12
  greys:
  - 1.0
  colour: false
  colour_levels: 4
  held_out: false
  held_out_share: 0.1
  jumps: true
  free_starts: true
  curves: true
  pressures:
  - 1.0
  brush: smooth
  mypaint_preset: deevad/chalk
  digits:
  - 0
  - 1
  - 2
  - 3
  - 4
  - 5
  - 6
  - 7
  - 8
  - 9
  path: null
  download: false
  mirror: https://storage.googleapis.com/cvdf-datasets/mnist
algo:
  name: spiral
  _target_: rl_suite.algorithms.spiral.Spiral
  _schema_: rl_suite.schemas.algos.SpiralSettings
  total_envs: 2
  default_num_envs: null
  lr: 0.0004
  anneal_lr: true
  lr_schedule: linear
  lr_warmup: 0.03
  reward: gan
  conditional: true
  each_stroke: true
  blank_penalty: 0.0
  stroke_penalty: 0.0
  optimizer:
    name: adam
    momentum: 0.5
    decay: 0.999
    epsilon: 1.0e-07
    weight_decay: null
  gamma: 0.8
  center_advantages: true
  entropy: 0.25
  anneal_entropy: true
  value_weight: 10.0
  max_grad_norm: 5.0
  batch_size: 2
  queue_batches: 1
  discriminator:
    lr: 0.001
    optimizer:
      name: adam
      momentum: 0.5
      decay: 0.9
      epsilon: 1.0e-08
      weight_decay: null
    penalty: 10.0
    replay_batches: 2
    updates: 1
network:
  name: auto
  _target_: rl_suite.networks.painter.Painter
  _schema_: rl_suite.schemas.networks.PainterSettings
  downscale: 1
  convs:
  - - 4
    - 4
    - 4
  blocks: 0
  dense: 4
  lstm: 4
  noise: 10
  decoder: []
  sight:
  - 1
  - 3
  sight_filters: 8
  path_samples: 5
  aim: 0.18
  styles: 0
  discriminator:
  - 2
  discriminator_dense: []
  discriminator_pixels: 32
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
- spiral for paint_mnist
- spiral for paint_mnist auto
total_steps: 96
total_episodes: null
max_seconds: null
schedule_steps: null
stop_at_score: null
seed: 0
run_dir: spiral-gan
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
  policy: sample
  step_cap: 10000
  env:
    held_out: true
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
