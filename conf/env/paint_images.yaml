# @package _global_
# Paint your own pictures.
defaults: [painting/strokes, _self_]

env:
  _target_: rl_suite.envs.painting.images.PaintImages
  _schema_: rl_suite.schemas.painting.ImagesSettings

  path: ???  # a folder of pictures, or an IDX, npz or npy file
  fit: pad  # how a picture becomes square: pad or crop
  background: white  # a CSS colour: of a blank canvas, of padding, and behind what is transparent
  strokes: 20  # steps in an episode
  brush_sizes: [0.04, 0.08, 0.16, 0.32]  # widths, as shares of the side
  greys: [0.0, 0.25, 0.5, 0.75, 1.0]
