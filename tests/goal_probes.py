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
            "box": spaces.Box(0, np.inf, (1,), np.float64),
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


class Late(Ladder, limit=50):
    """A trial is over before it first pays."""

    def __init__(self):
        super().__init__(goal=40)


class Relay(Ladder, limit=4):
    """The goal is two rungs up, and moves on once reached. The step is paid by the old one."""

    def reset(self, **arguments):
        self.goal = 2
        return super().reset(**arguments)

    def step(self, action):
        _, reward, _, _, info = super().step(action)
        self.goal += 2 * int(reward)
        return self.observe(), reward, False, False, info

    def compute_terminated(self, achieved, desired, info):
        return False


class Fleeing(Relay, limit=4):
    """The goal moves first, and the step is paid by the new one."""

    def step(self, action):
        self.goal = 4 - (self.t + 1)
        return *Ladder.step(self, action)[:2], False, False, {}


class Bumpy(Ladder, limit=4):
    """After a trial's episodes, rung 2 costs what only then is read. It would take batches."""

    def step(self, action):
        self.t += 1
        seen, is_hit = self.observe(), self.episode > 8 and self.t == 2
        info = {"hit": is_hit, "harm": 2.5 if is_hit else 0, "gap": np.inf, "map": np.zeros(999)}
        info |= {"rumour": 1} if self.episode <= 8 else {}
        goals = (seen["achieved_goal"], seen["desired_goal"], info)
        return seen, self.compute_reward(*goals), False, False, info

    def compute_reward(self, achieved, desired, info):
        return (achieved == desired).all(axis=-1) - (info["harm"] if info.get("hit") else 0)


class Sparing(Bumpy, limit=4):
    """Its info has a cost only when there is one."""

    def step(self, action):
        *rest, info = super().step(action)
        return *rest, {"harm": info["harm"]} if info["hit"] else {}

    def compute_reward(self, achieved, desired, info):
        return (achieved == desired).all(axis=-1) - info.get("harm", 0)


class Remote(Ladder, limit=4):
    """Its goals and its clock are so far from 0 that float32 cannot tell rungs apart."""

    def observe(self):
        seen = super().observe()
        return seen | {key: seen[key] + 1e9 for key in self.keys[1:]}

    def step(self, action):
        self.t += 1
        seen, info = self.observe(), {"clock": 2e9 + self.t}
        goals = (seen["achieved_goal"], seen["desired_goal"], info)
        return seen, self.compute_reward(*goals), False, False, info

    def compute_reward(self, achieved, desired, info):
        return 10 * (info["clock"] - 2e9) + (desired - achieved).item()


class Judging(Ladder, limit=4):
    """Judges in one of several ways. Its info says whether the real goal is reached."""

    def __init__(self, by):
        super().__init__()
        self.by = by

    def step(self, action):
        self.t += 1
        seen, info = self.observe(), {"success": False, "speed": 3.0, "t": self.t}
        goals = (seen["achieved_goal"], seen["desired_goal"], info)
        return seen, self.compute_reward(*goals), False, False, info

    def compute_reward(self, achieved, desired, info):
        return {
            "flag": lambda: info["success"] - 1,
            "own_goal": lambda: -abs(achieved - self.goal).item(),
            "nothing": lambda: 0,
            "rest": lambda: info["speed"] < 0.1 and all(achieved == desired),
            "finish": lambda: info["t"] == 4 and all(achieved == desired),
            "time": lambda: -1,
        }[self.by]()

    def compute_terminated(self, achieved, desired, info):
        return self.by != "own_goal" and all(achieved == desired)


class Surveyor(Ladder, limit=1):
    """One step east or west, to a goal that lies a thousandth of a degree from longitude 120."""

    def observe(self):
        place = np.array([120 + self.t * self.moved / 1000]) if self.t else np.array([120.0])
        return dict(zip(self.keys, (place, place, np.array([120 + self.cue / 1000])), strict=True))

    def step(self, action):
        self.t, self.moved = 1, float(action[0]) if np.ndim(action) else 2 * action - 1
        seen = self.observe()
        reward = self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {})
        return seen, reward, True, False, {}

    def compute_reward(self, achieved, desired, info):
        return -1000 * np.abs(achieved - desired).sum(axis=-1)
