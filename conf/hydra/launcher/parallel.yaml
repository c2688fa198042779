_target_: hydra_plugins.rl_suite_launchers.parallel.ParallelLauncher

n_jobs: null  # at a time, dividing the cores among them; null is one per usable core
