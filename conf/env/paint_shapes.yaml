# @package _global_
# Stamp circles and squares to match a generated target.
defaults: [painting/canvas, _self_]

env:
  _target_: rl_suite.envs.painting.shapes.PaintShapes
  _schema_: rl_suite.schemas.painting.ShapesSettings

  strokes: 5  # steps in an episode
  max_shapes: 3  # a target has from one to this many
  brush_sizes: [0.1875, 0.28125, 0.375]  # widths, as shares of the side: 12, 18 and 24 of 64
