defaults:
  - _self_
  - network: auto  # Hydra expands this list from its end, and auto needs the next two choices
  - env: mspacman
  - algo: a3c
  - cluster: local
  # For files of your own. Our tuning, in tuning/ALGO.yaml, fills in only what you leave alone.
  - optional tuning/network: ${algo}_${network}
  - optional tuning/env: ${algo}_${env}
  - optional tuning/both: ${algo}_${env}_${network}
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# Budgets, over all workers and all resumes. The first one reached finishes the run.
# With none of them set, total_steps is env.default_steps.
total_steps: null  # agent steps
total_episodes: null  # training episodes
max_seconds: null  # of training, without the start and the last evaluation
stop_at_score: null  # the first evaluation with this score finishes the run, with its checkpoint
schedule_steps: null  # where schedules end; null follows the budget

seed: 0  # of the first weights, the environments and all sampling
run_dir: null  # null makes a new directory under outputs/; an existing run is resumed
init_from: null  # a run whose newest weights start this one
device: auto  # auto, cpu or gpu: where workers compute
verbose: false  # adds spaces, variable shapes and a line per episode
dry_run: false  # checks the config, lists the processes, and starts nothing
job_name: null  # under cluster=manual: ps or worker
task_index: null  # and which of those this launcher is

checkpoint:
  every_seconds: 60  # the most training time that a crash can lose
  every_steps: null  # also saves at every so many steps
  keep: 3  # the best is kept besides

eval:
  every_steps: 100_000  # null scores only the final checkpoint
  at_start: false  # scores the untrained agent too
  episodes: 10  # in each evaluation
  policy: greedy  # greedy or sample
  step_cap: 10_000  # cuts an episode, in an environment with no limit of its own
  env: {}  # env keys that differ in evaluation
  opponent: null  # in a board game: random, material, perfect, a run, or a UCI engine
  epd: null  # in chess: a test suite to score too, as a file or a folder
  video: false  # films an episode after each evaluation, into media/ and W&B
  video_steps: 3000  # where a film is cut

# What is left open here follows W&B's own settings, such as `wandb offline` and WANDB_PROJECT.
wandb:
  mode: auto  # auto is online if you are logged in; or online, offline, disabled
  project: null  # failing those, rl_suite
  entity: null  # the team or user that owns the project
  group: null  # under which W&B gathers runs
  name: null  # failing those, the run directory's name
  tags: []  # the run's labels in W&B
  artifact: false  # uploads the best checkpoint when the run finishes

tensorboard: false  # also writes event files, under tensorboard/ in the run

hydra:
  output_subdir: null
  sweep:
    dir: outputs/sweep-${now:%Y%m%d-%H%M%S}
    subdir: ${job_directory:${hydra.overrides.task}}
