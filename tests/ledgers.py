"""A game of turns that books its rewards in several ways: `env=pettingzoo env.id=ledgers`."""

import numpy as np
import pettingzoo
from gymnasium import spaces


class Ledger(pettingzoo.AECEnv):
    """Each of b's three moves pays a 1 and b 10."""

    possible_agents, metadata = ["a", "b"], {}

    def __init__(self, habit="proper", render_mode=None):
        self.habit = habit

    def observation_space(self, agent):
        return spaces.Box(0, 9, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return np.float32([self.moves])

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = ["a", "b"], "a", 0
        self.rewards, self._cumulative_rewards = ({"a": 0, "b": 0} for _ in range(2))
        self.terminations, self.truncations = ({"a": False, "b": False} for _ in range(2))
        self.infos = {"a": {}, "b": {}}

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            return self._was_dead_step(action)
        self.moves += 1
        if self.habit != "adds_up":
            self._cumulative_rewards[mover] = 0
        if mover == "b":
            self.rewards = {"a": 1, "b": 10}
            if self.habit != "no_last":
                self._accumulate_rewards()
        if self.habit == "clears_early" or (mover == "a" and self.habit != "stale"):
            self._clear_rewards()
        self.terminations = dict.fromkeys(self.agents, self.moves == 6)
        self.agent_selection = "b" if mover == "a" else "a"
        return None

    def render(self):
        return np.full((16, 16, 3), 10 * self.moves + len(self.agents), np.uint8)


env = Ledger
pettingzoo.register("aec", "Ledger-v0", Ledger)
