"""Environments with goals."""

import gymnasium
import numpy as np
from gymnasium import spaces
from probes import Probe


class Ladder(Probe, limit=4):
    """Climbs a rung each step, whatever the action. Only the goal pays, and ends the episode."""

    def __init__(self, goal=9, breaks_at=None, kind="box", continuous=False):
        super().__init__(continuous)
        rung = {
            "box": spaces.Box(0, 9, (1,), np.float64),
            "bytes": spaces.Box(0, 255, (1,), np.uint8),
            "discrete": spaces.Discrete(12, start=-2),
        }[kind]
        self.keys = ("observation", "achieved_goal", "desired_goal")
        self.observation_space = spaces.Dict(dict.fromkeys(self.keys, rung))
        self.rung, self.goal, self.breaks_at = rung, goal, breaks_at

    def observe(self):
        heights = (
            np.full(self.rung.shape, x, self.rung.dtype) for x in (self.t, self.t, self.goal)
        )
        return dict(zip(self.keys, heights, strict=True))

    def step(self, action):
        self.t += 1
        seen, info = (
            self.observe(),
            {"effort": self.t / 10, "label": "text", "is_odd": np.bool_(self.t % 2)},
        )
        goals = (seen["achieved_goal"], seen["desired_goal"], info)
        ends = self.t in (self.goal, self.breaks_at)
        return seen, self.compute_reward(*goals), ends, False, info

    def compute_reward(self, achieved, desired, info):
        return float(np.linalg.norm(achieved - desired) == 0)  # wrong for a batch

    def compute_terminated(self, achieved, desired, info):
        return np.all(achieved == desired)


class Tiring(Ladder, limit=4):
    def compute_reward(self, achieved, desired, info):
        return super().compute_reward(achieved, desired, info) - info.get("effort", 0)


class Wordy(Ladder, limit=4):
    def compute_reward(self, achieved, desired, info):
        return len(info["label"])


class Penalized(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward - 1


class Restless(Ladder, limit=4):
    """Its reward reads its own state."""

    def compute_reward(self, achieved, desired, info):
        return -self.t


class Flagged(Ladder, limit=4):
    """Reads a flag, and only at the goal. It leaves endings to a subclass."""

    def compute_reward(self, achieved, desired, info):
        return float(np.all(achieved == desired) and ~info["is_odd"])

    def compute_terminated(self, achieved, desired, info):
        raise NotImplementedError


class Late(Ladder, limit=20):
    """A trial is over before it first pays."""
