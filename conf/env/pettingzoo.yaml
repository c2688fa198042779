# Several agents that share one policy. Each counts as an environment, and its action as a step.
_target_: rl_suite.envs.agents.pettingzoo.PettingZoo
_schema_: rl_suite.schemas.envs.PettingZooSettings

id: ???  # such as classic/connect_four-v3, or a module with parallel_env() or else env()
kwargs: {}  # keyword arguments for the environment
factory: null  # set by rl_suite.train(env=FUNCTION), to the classes that the function makes
made_by: null  # set with factory, to the function's module:name if it can be imported
agent_ids: false  # true tells the policy which agent it is acting for
critic_state: false  # true shows the environment's state() to the value function alone, as in MAPPO
rescale_actions: true  # the policy acts in [-1, 1], which is mapped to the real bounds

default_steps: 1_000_000
max_episode_steps: null  # the most steps or moves of a game; the environment's own limit holds too
reward_clip: null  # training rewards are clipped to +-this, and then scaled; scores stay raw
reward_scale: 1.0
log_info: []  # keys of each agent's last info, whose mean is logged as episode/KEY
