"""Tiny environments whose right answers are known. Name one as `env.id=probes:NAME-v0`."""

import os
import random
import threading

import gymnasium
import numpy as np
from gymnasium import spaces


def box(low, high, size=1):
    return spaces.Box(low, high, (size,), np.float32)


def vector(*values):
    return np.array(values, np.float32)


class Probe(gymnasium.Env):
    """Shows a cue of -1 or +1. Subclasses say what is seen and paid."""

    observation_space = box(-np.inf, np.inf)
    length = 1

    def __init__(self, continuous=False):
        self.action_space = box(-1, 1) if continuous else spaces.Discrete(2)
        self.episode = -1

    def __init_subclass__(cls, limit=None):
        gymnasium.register(
            f"{cls.__name__}-v0", cls, max_episode_steps=limit, disable_env_checker=True
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.episode = 0, self.episode + 1
        self.cue = self.draw()
        return self.observe(), self.info()

    def step(self, action):
        reward = self.reward(action)
        self.t += 1
        return self.observe(), reward, self.t == self.length, False, self.info()

    def draw(self):
        return self.np_random.choice([-1.0, 1.0])

    def observe(self):
        return vector(self.cue)

    def reward(self, action):
        return 1.0

    def info(self):
        return {}


class OneStep(Probe):
    """V = 1."""


class SeenReward(Probe):
    """V(s) = s."""

    def reward(self, action):
        return self.cue


class TwoSteps(Probe):
    """V(-1) = gamma, and then V(+1) = 1."""

    length = 2

    def observe(self):
        return vector(2 * self.t - 1)

    def reward(self, action):
        return float(self.t)


class Clock(Probe):
    """Shows the time, so every first observation is the same."""

    length = 5

    def observe(self):
        return vector(self.t / 5)


class Bandit(Probe):
    """Pays +1 for the action that the cue names, and -1 for the other."""

    def reward(self, action):
        return self.cue * (2 * action - 1)


class ForEver(Probe, limit=5):
    """V = 1 / (1 - gamma), since the limit is not in the observation."""

    length = None


class Values(Probe):
    """Each episode is one of four probes, and shows which: cheaper than training on each."""

    KINDS = (OneStep, SeenReward, TwoSteps, ForEver)
    STATES = np.float32([[*kind, cue] for kind in np.eye(4) for cue in (-1, 1)])
    ANSWERS = (1, 1, -1, 1, 0.9, 1, 10, 10)
    """The value of each of those states, at gamma 0.9."""

    observation_space = box(-1, 1, 5)

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.kind = self.np_random.integers(4)
        self.inner = self.KINDS[self.kind]()
        self.inner.np_random = self.np_random
        self.inner.reset()
        return self.observe(), {}

    def step(self, action):
        _, reward, terminated, *_ = self.inner.step(action)
        return self.observe(), reward, terminated, self.inner.t == 5, {}

    def observe(self):
        return vector(*np.eye(4)[self.kind], *self.inner.observe())


class Walk(Probe, limit=20):
    """Shows a place on a line, which each action moves a little. It pays nothing."""

    length = None

    def draw(self):
        return 0.0

    def reward(self, action):
        self.cue += 0.2 * action - 0.1
        return 0.0


class Unlimited(Probe):
    length = None


class Target(Probe):
    """mu(s) = s, in the environment's own units."""

    def __init__(self, low=-1.0, high=1.0):
        super().__init__()
        self.action_space = box(low, high)
        self.middle, self.radius = ((high + low) / 2, (high - low) / 2) if high < np.inf else (0, 1)

    def draw(self):
        return self.np_random.uniform(-0.8, 0.8)

    def reward(self, action):
        return -(float((action[0] - self.middle) / self.radius - self.cue) ** 2)


class Push(Probe):
    """The best action is the bound on the cue's side."""

    def __init__(self):
        super().__init__(continuous=True)

    def reward(self, action):
        return float(action[0] * self.cue)


class Memory(Bandit):
    """The cue shows at the first step only, and the last step pays for naming it."""

    length = 4

    def observe(self):
        return vector(self.cue * (self.t == 0))

    def reward(self, action):
        return super().reward(action) * (self.t == self.length - 1)


class Counting(Probe, limit=4):
    """Shows (episode, t), in one array that it reuses, and pays the action.

    Even episodes terminate after 3 steps; odd ones run into the time limit.
    """

    observation_space = box(0, np.inf, 2)

    def __init__(self, continuous=False):
        super().__init__()
        self.action_space = box(0, 1000) if continuous else spaces.Discrete(1000)
        self.screen = vector(0, 0)

    @property
    def length(self):
        return None if self.episode % 2 else 3

    def observe(self):
        self.screen[:] = self.episode, self.t
        return self.screen

    def reward(self, action):
        return float(np.sum(action))

    def info(self):
        return {"is_success": self.episode % 2 == 0, "label": "text"}


class Masked(Probe):
    """Of three actions the best paid is masked; taking it is an error."""

    length = 3

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Discrete(3)

    def info(self):
        return {"action_mask": np.array([1, 1, 0], np.int8)}

    def reward(self, action):
        assert action != 2, "a masked action was taken"
        return float(action)


class Keyboard(Probe):
    def __init__(self):
        super().__init__()
        self.action_space = spaces.MultiBinary(40)


class Mixed(Probe):
    """A dictionary each way. The cue is in the picture, and both parts of the action name it."""

    observation_space = spaces.Dict(
        camera=spaces.Box(0, 255, (3, 16, 16), np.uint8), gear=spaces.Discrete(3), speed=box(0, 1)
    )

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Dict(keys=spaces.MultiDiscrete([2, 3]), wheel=box(-1, 1))

    def observe(self):
        camera = np.full((3, 16, 16), 200 if self.cue > 0 else 50, np.uint8)
        return {"camera": camera, "gear": 1, "speed": vector(0.5)}

    def reward(self, action):
        assert self.action_space.contains(action)
        return self.cue * (action["keys"][0] - 0.5 + action["wheel"][0] / 2)


class Poisoned(Probe):
    """Pays NaN in one episode of every `period`."""

    def __init__(self, period, continuous=False):
        super().__init__(continuous)
        self.period = period

    def reward(self, action):
        return np.nan if (self.episode + 1) % self.period == 0 else 1.0


class Broken(Probe):
    def reward(self, action):
        raise ZeroDivisionError("the probe broke")


class Hangs(Probe):
    """Never returns from a step while the file `hang` exists, which it removes if asked `once`."""

    def __init__(self, once=False):
        super().__init__()
        self.once = once

    def reward(self, action):
        if os.path.exists("hang"):
            if self.once:
                os.remove("hang")
            threading.Event().wait()
        return 0.0


class Dice(Probe):
    """Pays a random number, so that every episode is recognisable."""

    length = 5

    def reward(self, action):
        return self.np_random.random()


class GlobalDice(Dice):
    """Draws on the process's global streams, as many hand-written environments do."""

    def __init__(self, source):
        super().__init__()
        self.source = {"python": random, "numpy": np.random}[source]

    def reward(self, action):
        return self.source.random()


class Texting(Probe):
    observation_space = spaces.Text(5)


class Doubled(gymnasium.RewardWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return self.factor * reward
