"""A game of turns with a known answer: `env=pettingzoo env.id=duels`."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Nim(AECEnv):
    """Take 1 or 2 of the stones, and win with the last. Leaving a multiple of 3 wins."""

    possible_agents = ["one", "two"]
    metadata = {}

    def __init__(self, stones=7, render_mode=None):
        self.start = stones

    def observation_space(self, agent):
        mask = spaces.MultiBinary(2)
        return spaces.Dict({"observation": spaces.Discrete(self.start + 1), "action_mask": mask})

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        mask = np.int8([1, self.stones > 1]) * (agent == self.agent_selection)
        return {"observation": self.stones, "action_mask": mask}

    def reset(self, seed=None, options=None):
        self.stones, self.agent_selection = self.start, "one"
        self.agents = self.possible_agents[:]
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "ab")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "ab")
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            return self._was_dead_step(action)
        self.stones -= action + 1
        assert self.stones >= 0, "an illegal action"
        self.agent_selection = "two" if mover == "one" else "one"
        if not self.stones:
            self.rewards = {mover: 1, self.agent_selection: -1}
            self.terminations = dict.fromkeys(self.agents, True)
        return None

    def render(self):
        return np.full((16, 16, 3), 30 * self.stones, np.uint8)


env = Nim
