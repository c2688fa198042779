"""Games of several agents with known answers: `env=pettingzoo env.id=parties env.kwargs.name=...`.

Those of turns are in `duels.py`, since a module with `parallel_env` is played that way.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Party(ParallelEnv):
    possible_agents = ["a", "b"]
    metadata = {"render_fps": 5}

    def __init__(self, render_mode=None):
        self.rng = np.random.default_rng(0)

    def observation_space(self, agent):
        return spaces.Box(-99, 99, (1,), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.rng = self.rng if seed is None else np.random.default_rng(seed)
        self.t, self.bit = 0, int(self.rng.integers(2))
        self.agents = self.present()
        return {a: self.show(a) for a in self.agents}, {a: self.info(a) for a in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents, "an absent agent acted, or a present one did not"
        rewards = {agent: self.pay(agent, action) for agent, action in actions.items()}
        self.t += 1
        self.agents = self.present()
        both = dict.fromkeys([*actions, *self.agents])
        cut = {agent: agent not in self.agents and self.is_cut(agent) for agent in both}
        ended = {agent: agent not in self.agents and not cut[agent] for agent in both}
        return {a: self.show(a) for a in both}, rewards, ended, cut, {a: self.info(a) for a in both}

    def present(self):
        return self.possible_agents[:] if self.t == 0 else []

    def is_cut(self, agent):
        return False

    def info(self, agent):
        return {}

    def show(self, agent):
        return np.zeros(1, np.float32)

    def render(self):
        return np.full((16, 16, 3), 50 * self.t, np.uint8)


class Shifts(Party):
    """a is there for steps 0 to 3, until a limit. b is there for step 1, and again for step 3."""

    def present(self):
        return [["a"], ["a", "b"], ["a"], ["a", "b"], []][self.t]

    def is_cut(self, agent):
        return agent == "a"

    def show(self, agent):
        return np.float32([self.t + 10 * (agent == "b")])

    def pay(self, agent, action):
        return float(self.t + 10 * (agent == "b"))


class Unlike(Party):
    """Each is paid 1 for its own right answer to a bit. b has a longer view and more choices."""

    def observation_space(self, agent):
        return spaces.Box(-1, 1, (1 + 2 * (agent == "b"),), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(2 + 2 * (agent == "b"))

    def show(self, agent):
        return np.float32([2 * self.bit - 1, 0, 0][: 1 + 2 * (agent == "b")])

    def info(self, agent):
        return {"action_mask": np.int8([1, 1, 0, 1])} if agent == "b" else {}

    def pay(self, agent, action):
        assert action in ((0, 1) if agent == "a" else (0, 1, 3)), "an illegal action"
        return float(action == (self.bit if agent == "a" else 3 * (1 - self.bit)))


class Secret(Party):
    """Only `state` shows the bit. A right guess pays 1, and the bit itself 4 more."""

    def state(self):
        return np.float32([self.bit])

    def pay(self, agent, action):
        return 4.0 * self.bit + (action == self.bit)


class Mixed(Secret):
    def action_space(self, agent):
        return spaces.Discrete(2) if agent == "a" else spaces.Box(-1, 1, (1,))


class Steering(Party):
    def action_space(self, agent):
        return spaces.Box(0, 4, (1,))

    def pay(self, agent, action):
        return -abs(float(action[0]) - 3)


def parallel_env(name="Unlike", **kwargs):
    return globals()[name](**kwargs)
