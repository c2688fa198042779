"""Hindsight experience replay (Andrychowicz et al. 2017): what was reached counts as wanted."""

import numpy as np

from rl_suite.data.replay import Transitions
from rl_suite.envs.goals import disagree, unexplained
from rl_suite.errors import RunError
from rl_suite.networks.auxiliary import CARRIED, carry
from rl_suite.specs import VECTOR, Arrays, part_of
from rl_suite.training.roles import Context

FEW, RARE = 10, 1e-4
"""So many steps, or such a share, may have fallen beyond a goal's edge by rounding."""


class Hindsight:
    """Asks an environment of its own what other goals would have paid."""

    def __init__(self, context: Context) -> None:
        env = context.make_env(at_most=1)
        env.on_step = lambda step: None  # its trial steps are not the run's
        self._goals = env.goals()
        self.info = self._goals.info
        """What each step must carry of its `info`."""
        self._steps = self._unexplained = 0

    def blank(self) -> Arrays:
        """That, for one step."""
        info = {key: np.zeros((1, *shape), np.float32) for key, shape in self.info.items()}
        return carry(np.zeros(1, np.float32), info) if info else {}

    def __call__(self, steps: Transitions, reached: np.ndarray) -> Transitions:
        """The steps, as if their goals had been those that the vectors `reached` had achieved."""
        goals, really_after = self._goals, steps.next_observation[VECTOR]
        before, after = (
            goals.wanting(x, reached) for x in (steps.observation[VECTOR], really_after)
        )
        info = _info(steps)
        reward = goals.reward(after, info)
        carried = carry(reward, {}) if f"{CARRIED}/reward" in steps.observation else {}
        return Transitions(
            steps.observation | {VECTOR: before} | carried,
            steps.action,
            reward,
            goals.terminated(after, really_after, steps.terminated, info),
            steps.next_observation | {VECTOR: after},
        )

    def check(self, steps: Transitions) -> None:
        """Fails if real rewards keep differing from computed ones. A trial sees few successes."""
        computed = self._goals.reward(steps.next_observation[VECTOR], _info(steps))
        wrong = disagree(computed, steps.reward)
        self._steps, self._unexplained = self._steps + len(wrong), self._unexplained + wrong.sum()
        if wrong.any() and self._unexplained > max(FEW, RARE * self._steps):
            cause = unexplained(steps.reward[wrong][0], computed[wrong][0])
            raise RunError(f"algo.hindsight would teach wrong rewards. {cause}")

    def mixed(self, observation: Arrays) -> Arrays:
        """With relabelled copies, for statistics. A goal that never varies would have no scale."""
        vector = observation[VECTOR]
        return observation | {VECTOR: np.concatenate([vector, self._goals.wanting(vector, vector)])}


def _info(steps: Transitions) -> Arrays:
    return part_of(steps.observation, f"{CARRIED}/info")
