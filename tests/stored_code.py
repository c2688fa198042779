"""A user's own code, which stored runs name. Like them, it never changes."""

import gymnasium
import keras
import numpy as np
from gymnasium import spaces

from rl_suite.specs import VECTOR


class Torso(keras.Layer):
    def __init__(self, settings, spec):
        super().__init__()
        self.fixed = keras.layers.Dense(8, "tanh", trainable=False)
        self.norm = keras.layers.BatchNormalization()
        self.last = keras.layers.Dense(8, "tanh")
        self.built = True

    def call(self, observation):
        return self.last(self.norm(self.fixed(observation[VECTOR])))


class Reach(gymnasium.Env):
    """A point on a line. Each step costs its distance from the goal."""

    action_space = spaces.Box(-1, 1, (1,))
    observation_space = spaces.Dict(
        {key: spaces.Box(-9, 9, (1,)) for key in ("observation", "achieved_goal", "desired_goal")}
    )

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -np.abs(achieved_goal - desired_goal).sum(axis=-1)

    def seen(self):
        return {"observation": self.place, "achieved_goal": self.place, "desired_goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = np.float32(self.np_random.uniform(-1, 1, (2, 1)))
        return self.seen(), {}

    def step(self, action):
        self.place = np.float32(self.place + 0.2 * action)
        return self.seen(), float(self.compute_reward(self.place, self.goal, {})), False, False, {}


gymnasium.register("StoredReach-v0", Reach, max_episode_steps=10)
