# Any Gymnasium environment.
_target_: rl_suite.envs.gym.Gym
_schema_: rl_suite.schemas.envs.GymSettings

id: ???  # Id-v0; module:Id-v0, where the module registers it; module:Class of a batch; or envpool:Id-v0
factory: null  # set by rl_suite.train(env=FUNCTION), to the classes that the function makes
made_by: null  # set with factory, to the function's module:name if it can be imported
kwargs: {}  # keyword arguments for gymnasium.make
wrappers: []  # innermost first: each a class name, or {_target_: CLASS, ARGUMENT: VALUE}
prefer_batch: true  # where an id has both entry points, takes its VectorEnv, unless a wrapper is for one environment
critic_only: []  # keys of a dictionary observation that the value networks get, and the policy does not
rescale_actions: true  # the policy acts in [-1, 1], which is mapped to the real bounds

default_steps: 1_000_000  # the budget, if none is given
max_episode_steps: null  # the most steps of an episode; null keeps the registered limit
reward_clip: null  # training rewards are clipped to +-this, and then scaled; scores stay raw
reward_scale: 1.0  # multiplies the rewards that training sees
log_info: []  # keys of an episode's last info to log, as episode/KEY
