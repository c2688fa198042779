# With a pen that only continues, a jump earns nothing at once, so the painter stops jumping. Faint
# ink lets it hedge with a smear. A long queue has it learn from strokes that it has outgrown.
paint_mnist:
  env: {free_starts: "${env.jumps}", pressures: [1.0], default_steps: 1_000_000}
  algo:
    lr: 4.0e-4
    lr_warmup: 0.03
    gamma: 0.8
    center_advantages: true
    batch_size: 32
    total_envs: 64
    queue_batches: 1
    discriminator: &quick {lr: 1.0e-3, replay_batches: 5}
paint_images:
  env:
    free_starts: ${env.jumps}
    pressures: [1.0]
    curves: false
    strokes: 32
    brush_sizes: [0.05, 0.09, 0.14]
    default_steps: 2_000_000
  algo:
    lr: 4.0e-4
    lr_warmup: 0.03
    gamma: 0.7
    center_advantages: true
    queue_batches: 1
    discriminator: *quick

paint_mnist auto: &tracer
  network:
    convs: [[16, 4, 4]]
    dense: 64
    lstm: 64
    decoder: []
    aim: 0.18
    sight: [1, 3, 5]
    path_samples: 5
    discriminator: [8, 16]
    discriminator_pixels: 32
paint_mnist painter: *tracer
paint_images auto: *tracer
paint_images painter: *tracer

# With an eyedropper a stroke's worth shows at once, and in its own neighbourhood.
paint_photos:
  algo:
    <<: &at_once {gamma: 0.0, value_weight: 1.0, lr: 5.0e-4}
    reward: relative
    lr_warmup: 0.03
    center_advantages: true
    batch_size: 8
    queue_batches: 1
# A face's eyes and mouth come only after some 60 strokes.
eyedropper paint_images:
  env:
    eyedropper: true
    strokes: 128
    brush_sizes: [0.03, 0.05, 0.09, 0.17, 0.35, 1.0]
    greys: [0, .05, .1, .15, .2, .25, .3, .35, .4, .45, .5, .55, .6, .65, .7, .75, .8, .85, .9, .95, 1]
    colour_levels: 256
    default_steps: 600_000
  algo: {<<: *at_once, batch_size: 4}
paint_photos auto: &dabber
  network:
    convs: [[4, 8, 8]]
    dense: 16
    lstm: 64
    decoder: []
    aim: 0.18
    sight: []
    gain_sizes: ${env.brush_sizes}
    path_samples: 6
paint_photos painter: *dabber
eyedropper paint_images auto: *dabber
eyedropper paint_images painter: *dabber

# With nothing to trace, only the finished picture can be judged, and each style learns one.
unconditional:
  algo:
    lr_warmup: 0.0
    gamma: 1.0
    center_advantages: true
    entropy: 0.02
    batch_size: 128
    total_envs: 256
    queue_batches: 1
    discriminator: {lr: 1.0e-3, replay_batches: 1}
unconditional auto: &styles
  algo: {lr: 5.0e-5}
  network:
    downscale: 8
    convs: [[8, 4, 4]]
    dense: 16
    lstm: 16
    noise: 4
    styles: 64
    variations: 3
    decoder: []
    aim: 0.075
    sight: []
    discriminator: [12, 24]
    discriminator_dense: [128]
    discriminator_pixels: 32
unconditional painter: *styles
# A few joined strokes look like handwriting, where many loose ones look like a scribble.
unconditional paint_mnist:
  env: {free_starts: false, strokes: 4, brush_sizes: [0.07, 0.09, 0.11], default_steps: 4_000_000}
