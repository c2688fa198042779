"""Environments whose spaces, masks or start depend on their arguments."""

import threading

import gymnasium
import numpy as np
from gymnasium import spaces
from probes import Probe, box, vector


class Tap(Probe):
    """Pays the action itself, so a score shows what the environment was given."""

    def __init__(self, low=-1, high=1, keys="ab", first=0, seen_first=0, top=255):
        super().__init__()
        self.action_space = spaces.Tuple([box(low, high), spaces.Discrete(2, start=first)])
        parts = {
            "a": box(-9, 9),
            "b": spaces.Box(0, top, (1,), np.uint8),
            "c": box(-9, 9),
            "gear": spaces.Discrete(2, start=seen_first),
        }
        self.observation_space = spaces.Dict([(key, parts[key]) for key in (*keys, "gear")])

    def observe(self):
        seen = {"a": vector(3), "b": np.uint8([1]), "c": vector(3), "gear": 1}
        return {key: seen[key] for key in self.observation_space}

    def reward(self, action):
        return float(action[0][0])


class OneDoor(Probe):
    """Its observation allows one door of four, and any other costs 1."""

    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(4), light=box(0, 1))

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Discrete(4)

    def draw(self):
        return self.np_random.integers(4)

    def observe(self):
        return {"action_mask": np.int8(np.arange(4) == self.cue) * (not self.t), "light": vector(1)}

    def reward(self, action):
        return -float(action != self.cue)


class LateMask(Probe):
    """Gives its only mask after more steps than a trial takes."""

    length = 30

    def info(self):
        return {"action_mask": [0, 1]} if self.t == 25 else {}


def check_joint(kind):
    assert kind == "hinge"


class Faulty(Probe):
    noticed = threading.Event()

    def __init__(self, fault=None):
        super().__init__()
        self.fault = fault
        self.meet("making")

    def draw(self):
        self.meet("reset")
        return 1

    def meet(self, place):
        if self.fault == f"fails_in_{place}":
            check_joint("ball")
        if self.fault == f"mistypes_in_{place}":
            len(self)
        if self.fault == f"hangs_in_{place}":
            self.noticed.wait(60)


class FaultyWrapper(gymnasium.Wrapper):
    def __init__(self, env):
        check_joint("ball")


def normalized():
    return gymnasium.wrappers.NormalizeReward(gymnasium.make("CartPole-v1"))


gymnasium.register("Normalized-v0", normalized)
