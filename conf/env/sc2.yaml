# @package _global_
# StarCraft II itself, through pysc2. The map, step_mul and the spaces are set as in sc2_sim.yaml;
# env.map is any of pysc2's names, the name of a file under SC2PATH/Maps, or a path to an .SC2Map.
defaults:
  - sc2_sim
  - _self_

env:
  _target_: rl_suite.envs.starcraft.game.Game
  _schema_: rl_suite.schemas.starcraft.GameSettings

  map_seconds: null  # when the map's own timer ends an episode; null knows the mini-games'
  map_has_bot: false  # for a map that pysc2 does not list: play to beat a bot, not for its score
  agent_race: terran  # terran, protoss, zerg or random; a mini-game sets its own units
  bot_race: random  # the race of the built-in opponent
  difficulty: very_easy  # the built-in opponent's strength, up to very_hard and then cheat_insane
  seeded: false  # true makes a run repeatable, but pysc2 gives each episode the same seed
  render: false  # true opens pysc2's window for each process's first game
  replay_every: null  # saves each game's first episode, and every this many after, in replays/
  max_restarts: 5  # how often a game is restarted if it keeps crashing without finishing an episode


eval:
  episodes: 4  # the episodes in each evaluation; up to 4 are played at once, each in a process of its own
