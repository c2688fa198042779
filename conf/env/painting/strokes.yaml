# @package _global_
# What the environments with a pen share.
defaults: [canvas, _self_]

env:
  jumps: true  # false never lifts the pen
  free_starts: false  # true has each stroke choose where it starts, and a skip in place of the jump
  curves: true  # false draws straight lines
  pressures: [0.5, 1.0]  # the pressures to choose from, which the smooth brush takes as opacities
  brush: smooth  # smooth, or mypaint for libmypaint's
  mypaint_preset: deevad/chalk  # one of the installed MyPaint brushes, or a .myb file
