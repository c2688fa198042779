env:
  name: paint_photos
  _target_: rl_suite.envs.painting.photos.PaintPhotos
  _schema_: rl_suite.schemas.painting.PaperSettings
  default_steps: 500000
  max_episode_steps: null
  reward_clip: null
  reward_scale: 1.0
  log_info:
  - pixel_error
  - blank_pixel_error
  size: 64
  strokes: 64
  grid: 32
  brush_sizes:
  - 0.045
  - 0.08
  - 0.15
  - 0.28
  - 0.5
  - 1.0
  greys:
  - 0.0
  - 0.1
  - 0.2
  - 0.3
  - 0.4
  - 0.5
  - 0.6
  - 0.7
  - 0.8
  - 0.9
  - 1.0
  colour: true
  colour_levels: 256
  eyedropper: true
  held_out: false
  held_out_share: 0.1
  jumps: true
  free_starts: true
  curves: false
  pressures:
  - 1.0
  brush: smooth
  mypaint_preset: deevad/chalk
  background: white
algo:
  name: spiral
  _target_: rl_suite.algorithms.spiral.Spiral
  _schema_: rl_suite.schemas.algos.SpiralSettings
  total_envs: 32
  lr: 0.0005
  anneal_lr: true
  lr_schedule: linear
  lr_warmup: 0.03
  entropy: 0.25
  anneal_entropy: true
  reward: relative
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
  gamma: 0.0
  center_advantages: true
  value_weight: 1.0
  max_grad_norm: 5.0
  batch_size: 8
  queue_batches: 1
  discriminator:
    lr: 0.0003
    optimizer:
      name: adam
      momentum: 0.5
      decay: 0.9
      epsilon: 1.0e-08
      weight_decay: null
    penalty: 10.0
    replay_batches: 20
    updates: 1
network:
  name: auto
  _target_: rl_suite.networks.painter.Painter
  _schema_: rl_suite.schemas.networks.PainterSettings
  downscale: 2
  convs:
  - - 4
    - 8
    - 8
  blocks: 0
  dense: 16
  lstm: 64
  noise: 10
  decoder: []
  sight: []
  sight_filters: 8
  gain_sizes:
  - 0.045
  - 0.08
  - 0.15
  - 0.28
  - 0.5
  - 1.0
  path_samples: 6
  aim: 0.18
  styles: 0
  discriminator:
  - 8
  - 16
  - 32
  - 32
  discriminator_dense: []
  discriminator_pixels: null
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
- spiral for paint_photos
- spiral for paint_photos auto
total_steps: 500000
total_episodes: null
max_seconds: null
schedule_steps: null
stop_at_score: null
seed: 1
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
  episodes: 128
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
