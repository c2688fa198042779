env:
  name: paint_shapes
  _target_: rl_suite.envs.painting.shapes.PaintShapes
  _schema_: rl_suite.schemas.painting.ShapesSettings
  num_envs: 2
  default_steps: 500000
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
  - 0.1875
  - 0.28125
  - 0.375
  greys:
  - 1.0
  colour: false
  colour_levels: 4
  held_out: false
  held_out_share: 0.1
  max_shapes: 1
algo:
  name: spiral
  _target_: rl_suite.algorithms.spiral.Spiral
  _schema_: rl_suite.schemas.algos.SpiralSettings
  default_num_envs: 2
  reward: gan
  conditional: true
  each_stroke: true
  blank_penalty: 0.0
  stroke_penalty: 0.0
  lr: 0.0005
  anneal_lr: true
  optimizer:
    name: adam
    momentum: 0.5
    decay: 0.999
    epsilon: 1.0e-07
  gamma: 0.6
  entropy: 0.25
  anneal_entropy: true
  value_weight: 10.0
  max_grad_norm: 5.0
  batch_size: 2
  queue_batches: null
  discriminator:
    lr: 0.0003
    optimizer:
      name: adam
      momentum: 0.5
      decay: 0.9
      epsilon: 1.0e-08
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
  decoder:
  - 2
  sight:
  - 1
  - 3
  sight_filters: 8
  discriminator:
  - 2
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
run_dir: spiral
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
  project: rl_suite
  entity: null
  group: null
  name: null
  tags: []
  artifact: false
tensorboard: false
