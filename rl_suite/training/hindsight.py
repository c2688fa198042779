"""Hindsight experience replay (Andrychowicz et al. 2017): what was reached counts as wanted."""

import numpy as np

from rl_suite.data.replay import Transitions
from rl_suite.envs.goals import Steps
from rl_suite.envs.step_info import read_info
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
        return carry(np.zeros(1, np.float32), read_info([{}], self.info)) if self.info else {}

    def __call__(self, steps: Transitions, later: Arrays) -> Transitions:
        """The steps, as if their goals had been those achieved where `Replay.later` says."""
        goals, real = self._goals, _real(steps)
        before, after = (goals.wanting(x, later[VECTOR]) for x in (real.before, real.after))
        desired = goals.achieved(later[VECTOR], _info(later))
        reward = goals.reward(real, desired)
        carried = carry(reward, {}) if f"{CARRIED}/reward" in steps.observation else {}
        return Transitions(
            steps.observation | {VECTOR: before} | carried,
            steps.action,
            reward,
            goals.terminated(real, desired, steps.terminated),
            steps.next_observation | {VECTOR: after},
        )

    def check(self, steps: Transitions) -> None:
        """Fails if real rewards keep differing from computed ones. A trial sees few successes."""
        complaints = self._goals.unexplained(_real(steps), steps.reward)
        self._steps += len(steps.reward)
        self._unexplained += len(complaints)
        if complaints and self._unexplained > max(FEW, RARE * self._steps):
            raise RunError(f"algo.hindsight would teach wrong rewards. {complaints[0]}")

    def mixed(self, observation: Arrays) -> Arrays:
        """With relabelled copies, for statistics. A goal that never varies would have no scale."""
        vector = observation[VECTOR]
        return observation | {VECTOR: np.concatenate([vector, self._goals.wanting(vector, vector)])}


def _real(steps: Transitions) -> Steps:
    before, after = steps.observation, steps.next_observation
    return Steps(before[VECTOR], after[VECTOR], _info(before))


def _info(observation: Arrays) -> Arrays:
    return part_of(observation, f"{CARRIED}/info")
