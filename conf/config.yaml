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
total_steps: null  # the budget in agent steps, over all workers and resumes; with no budget set, env.default_steps
total_episodes: null  # the budget in training episodes
max_seconds: null  # the budget in seconds of training, without the start and the last evaluation
stop_at_score: null  # the first evaluation with this score finishes the run, with its checkpoint and a score from fresh episodes
schedule_steps: null  # the step at which schedules end, such as the learning rate's; null follows the budget

seed: 0  # seeds the first weights, the environments and all sampling
run_dir: null  # where the run is stored; an existing run is resumed, and null makes a new directory under outputs/
init_from: null  # a run whose newest weights start this one
demonstrations: null  # what the agent first learns to copy: a function as module:name, a run, an .npz file or a Minari data set
device: auto  # where learners and workers compute: auto, cpu or gpu
actors_use_gpus: false  # true lets actors use that device too; otherwise they see no GPU
verbose: false  # true also prints the spaces, the variables' shapes and a line for each episode
dry_run: false  # checks the config, lists the processes, and starts nothing
job_name: null  # under cluster=manual, the kind of task that this launcher runs: ps or worker
task_index: null  # under cluster=manual, the number of this launcher's task among those of its kind

checkpoint:
  every_seconds: 60  # the time between checkpoints, which is the most training that a crash can lose
  every_steps: null  # also saves a checkpoint after every so many steps
  keep: 3  # how many of the newest checkpoints are kept, besides the best one and each with which the run finished

eval:
  every_steps: 100_000  # the steps between evaluations; null scores only the final checkpoint
  at_start: false  # scores the untrained agent too
  episodes: 10  # the episodes in each evaluation
  policy: greedy  # how an evaluation chooses actions: greedy or sample
  step_cap: 10_000  # the most steps of an evaluation's episode, in an environment with no limit of its own
  env: {}  # env keys that differ in evaluation
  opponent: null  # in a board game: random, material, perfect, a run, or a UCI engine
  epd: null  # in chess: a test suite to score too, as a file or a folder
  video: false  # films an episode after each evaluation, into media/ and W&B
  video_steps: 3000  # the most steps that a film shows

# What is left open here follows W&B's own settings, such as `wandb offline` and WANDB_PROJECT.
wandb:
  mode: auto  # auto is online if you are logged in; or online, offline, disabled
  project: null  # the W&B project; null takes that of W&B's own settings, or else rl_suite
  entity: null  # the team or user that owns the project
  group: null  # the group under which W&B gathers runs
  name: null  # the run's name in W&B; null takes that of W&B's own settings, or else the run directory's
  tags: []  # the run's labels in W&B
  artifact: false  # uploads the best checkpoint when the run finishes

tensorboard: false  # also writes event files, under tensorboard/ in the run

hydra:
  output_subdir: null
  sweep:
    dir: outputs/sweep-${now:%Y%m%d-%H%M%S}
    subdir: ${job_directory:${hydra.overrides.task}}
