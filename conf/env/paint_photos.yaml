# @package _global_
# Paint random crops of scikit-image's photographs. Its painter can then paint any photograph.
defaults: [painting/strokes, _self_]

env:
  _target_: rl_suite.envs.painting.photos.PaintPhotos
  _schema_: rl_suite.schemas.painting.PaperSettings

  background: white  # a CSS colour: of a blank canvas, and behind what is transparent
  strokes: 64  # steps in an episode
  brush_sizes: [0.045, 0.08, 0.15, 0.28, 0.5, 1.0]  # widths, as shares of the side
  greys: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
  colour: true
  colour_levels: 256
  eyedropper: true
  free_starts: ${.jumps}
  curves: false
  pressures: [1.0]
  default_steps: 500_000
