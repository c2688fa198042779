"""Gymnasium `VectorEnv`s with known answers, in each of the three ways of resetting."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv


class Counting(VectorEnv):
    """Shows (environment, episode, t), and pays the action plus 1.

    Environment i's episodes last 2 + i % 3 steps. Even episodes end at a limit, odd ones for good.
    It writes its arrays again at every step, as fast simulators do.
    """

    single_observation_space = spaces.Dict(
        {"count": spaces.Box(0, np.inf, (3,)), "odd": spaces.Discrete(2)}
    )
    single_action_space = spaces.Discrete(3)

    def __init__(self, num_envs, mode="NextStep", endless=False, fault=None):
        self.num_envs, self.fault = num_envs + (fault == "size"), fault
        self.metadata = {"autoreset_mode": mode} if mode else {}
        self.mode, self.length = mode, 2 + np.arange(num_envs) % 3 + 10**6 * endless
        self.count, self.done = np.zeros((num_envs, 3), np.float32), np.zeros(num_envs, bool)
        self.count[:, 0], self.count[:, 1] = np.arange(num_envs), -1

    def reset(self, *, seed=None, options=None):
        mask = (options or {}).get("reset_mask", True) | (self.fault == "resets_all")
        self._begin(mask & np.ones(len(self.count), bool))
        return self._seen(), self._info()

    def step(self, action):
        filler = self.done.copy()
        assert self.mode == "NextStep" or not filler.any()
        self.count[:, 2] += 1
        self._begin(filler)
        self.done = ended = self.count[:, 2] >= self.length
        is_odd, info = self.count[:, 1] % 2 == 1, self._info()
        if self.mode == "SameStep" and ended.any():
            info = {"final_obs": {k: a.copy() for k, a in self._seen().items()}, "final_info": info}
            self._begin(ended)
            info = self._info() | ({} if self.fault == "no_final" else info)
        reward = np.where(filler, 99.0, action + 1.0)[: 1 if self.fault == "reward" else None]
        return self._seen(), reward, ended & is_odd, ended & ~is_odd, info

    def render(self):
        return [np.full((32, 32, 3), 60 * t, np.uint8) for t in self.count[:, 2].astype(int)]

    def _begin(self, which):
        self.count[which, 1] += 1
        self.count[which, 2] = 0
        self.done = self.done & ~which

    def _seen(self):
        count = self.count[:, :2] if self.fault == "shape" else self.count
        return {"count": count, "odd": self.count[:, 2].astype(int) % 2}

    def _info(self):
        t = self.count[:, 2].copy()
        allowed = np.arange(3) != t[:, None] % 3
        return {"t": t, "big": t, "_big": t > 2, "action_mask": allowed}


class Forever(VectorEnv):
    """Pays 1 at every step, and hides a limit of 5. With a gamma of 0.9 its value is 10."""

    single_observation_space, single_action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs, continuous=False):
        self.num_envs = num_envs
        if continuous:
            self.single_action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.t = np.arange(self.num_envs) % 5
        return np.ones((self.num_envs, 1), np.float32), {}

    def step(self, action):
        self.t = (self.t + 1) % 6
        seen = np.ones((self.num_envs, 1), np.float32)
        return seen, np.where(self.t == 0, -50.0, 1.0), self.t < 0, self.t == 5, {}


def looped(num_envs, id="CartPole-v1", mode="NextStep"):
    return SyncVectorEnv([lambda: gymnasium.make(id)] * num_envs, autoreset_mode=mode)
