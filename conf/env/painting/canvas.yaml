# @package _global_
# What all the painting environments share.
env:
  size: 64  # the canvas's side, in pixels
  grid: 32  # points are the centres of this many cells a side
  greys: [1.0]  # the inks on a grey canvas: 0 is black and 1 white
  colour: false  # true paints in red, green and blue
  colour_levels: 4  # how many levels red, green and blue each have, on a colour canvas
  eyedropper: false  # true gives each mark the ink that is nearest to the target's mean under it
  held_out: false  # whether the targets are those kept from training
  held_out_share: 0.1  # the share of the targets that training never sees

  default_steps: 500_000
  max_episode_steps: null  # always null: strokes is the length
  reward_clip: null  # training rewards are clipped to +-this, and then scaled; scores stay raw
  reward_scale: 1.0
  log_info: [pixel_error, blank_pixel_error]  # keys of an episode's last info to log, as episode/KEY

eval:
  episodes: 128  # paintings in each evaluation
  policy: sample
  env: {held_out: true}  # evaluation paints only targets that training never sees
