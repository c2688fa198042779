# @package _global_
# Any one-player game of the Arcade Learning Environment.
env:
  _target_: rl_suite.envs.atari.Atari
  _schema_: rl_suite.schemas.envs.AtariSettings

  game: ???  # the game's name, written as space_invaders or as SpaceInvaders
  sticky: 0.25  # the chance that a frame repeats the action before
  frame_size: ${oc.select:network.frame_size,84}  # the side of the grey frames, in pixels
  frame_skip: 4  # frames for which an action is held
  frame_stack: 4  # how many of the latest frames an observation has, as channels
  noop_max: 30  # a game starts with up to this many idle frames
  life_ends_return: true  # a lost life ends the training return, but not the game
  full_action_space: false  # true offers all 18 actions, and false those that the game uses
  wrappers: []  # the native emulator takes none; env=gym env.id=ALE/Pong-v5 does

  default_steps: 10_000_000
  max_episode_steps: null  # the most steps of an episode; null is 108,000 frames
  reward_clip: 1.0  # training rewards are clipped to +-this, and then scaled; scores stay raw
  reward_scale: 1.0
  log_info: []  # keys of an episode's last info to log, as episode/KEY

eval:
  every_steps: 1_000_000
  policy: sample
