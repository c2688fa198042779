_target_: hydra_plugins.rl_suite_sweepers.pbt.PopulationSweeper

members: 8
interval: null  # steps between selections; null is 500,000 on Atari, or else a fifth of total_steps
replace: 0.25  # the share of members, the worst, that follow one of as many best; 0 is random search
step: 0.05  # how far a follower's setting moves up or down, as a share of its range
resample: 0.1  # the chance that it is drawn afresh instead
final_episodes: 100  # that score the winner, and had no part in choosing it
params: null  # what to vary, for an overlay; as in algo.lr: tag(log, interval(1e-5, 1e-2))
