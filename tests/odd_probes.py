"""Environments with the slips that people make. Name one as `env.id=odd_probes:NAME-v0`."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import PendulumEnv
from probes import Probe, box


class Answer(Probe):
    """Pays 1 for naming the cue."""

    def reward(self, action):
        return float(action == (self.cue > 0))


class FloatPixels(Answer):
    def __init__(self, top):
        super().__init__()
        self.top, self.observation_space = top, spaces.Box(0, np.inf, (16, 16, 1), np.float32)

    def observe(self):
        picture = self.np_random.uniform(0.3, 0.5, (16, 16, 1))
        picture[slice(8) if self.cue > 0 else slice(8, None)] = 1
        return np.float32(self.top * picture)


class MaskedByMethod(Probe):
    length = 3

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Discrete(5)

    def action_masks(self):
        assert self.t < self.length, "the game is over"
        return [choice == self.t + (self.cue > 0) for choice in range(5)]

    def reward(self, action):
        assert self.action_masks()[action]
        return 1.0


class Pays(Answer):
    """From its episode `after` on, it pays something odd for a right answer."""

    ODD = ("array", np.ones(1)), ("none", None), ("pair", [1, 2]), ("nan", np.nan), ("bool", True)

    def __init__(self, odd, after=0):
        super().__init__()
        self.odd, self.after = dict(self.ODD)[odd], after

    def reward(self, action):
        return self.odd if super().reward(action) and self.episode >= self.after else 0


class EndsInNan(Probe):
    length = 250

    def step(self, action):
        observation, _, ended, cut, info = super().step(action)
        return observation, np.nan if ended else 0.0, ended, cut, info


class OldStep(Probe, limit=9):
    def step(self, action):
        return self.observe(), 0.0, True, {}


class OldReset(Probe):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


class SeedlessReset(Probe):
    def reset(self):
        return super().reset()


class Shows(Probe):
    CASES = (
        ("short", box(0, 1, 3), np.zeros(2)),
        ("keyless", spaces.Dict(arm=box(0, 1)), {"leg": np.zeros(1)}),
        ("beyond", spaces.Discrete(3), 3),
        ("below", spaces.Discrete(3), -1),
        ("spilling", spaces.MultiDiscrete([3, 3]), np.array([3, 0])),
        ("fractions", spaces.Box(0, 255, (16, 16, 3), np.uint8), np.full((16, 16, 3), 0.5)),
        ("turned", spaces.Box(0, 255, (16, 20, 3), np.uint8), np.zeros((20, 16, 3), np.uint8)),
        ("nothing", box(0, 1), None),
    )

    def __init__(self, case, after=0):
        super().__init__()
        self.after = after
        ((self.observation_space, self.odd),) = (rest for name, *rest in self.CASES if name == case)

    def observe(self):
        return self.odd if self.episode >= self.after else self.observation_space.sample()


class OddKeys(Answer):
    observation_space = spaces.Dict(
        {
            "cam 0": spaces.Box(-1, 1, (), np.float32),
            "cam/0": spaces.Discrete(2),
            "größe": spaces.Tuple([spaces.Discrete(3)]),
        }
    )

    def observe(self):
        return {"cam 0": np.float32(self.cue), "cam/0": int(self.cue > 0), "größe": (1,)}


class TellsOnlySuccess(Answer):
    def info(self):
        return {"is_success": True, "bonus": 5} if self.cue > 0 else {}


class Renamed(PendulumEnv):
    pass


gymnasium.register("Renamed-v0", Renamed, max_episode_steps=200)
