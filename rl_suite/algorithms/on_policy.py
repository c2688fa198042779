"""The roles that unroll a `PolicyAgent`."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from rl_suite.algorithms.base import Context, Report
from rl_suite.algorithms.policy_agent import PolicyAgent
from rl_suite.data.diagnostics import actions_at_bounds, explained_variance
from rl_suite.data.rollout import Collector, Rollout, stack
from rl_suite.data.seat_rollout import SeatCollector
from rl_suite.losses.returns import generalized_advantages
from rl_suite.runs import stopwatch
from rl_suite.specs import Arrays, nested, part_of
from rl_suite.training.pushing import Gradient, Worker
from rl_suite.training.roles import AgentRole

MEASURE_SECONDS = 0.2
"""Rollouts may come a thousand times a second, and a sample of them tells as much."""


class Unroller(AgentRole):
    """Subclasses say what becomes of each rollout.

    A worker with more environments than an update takes has them in groups, which take turns.
    """

    agent: PolicyAgent

    def __init__(self, agent: PolicyAgent, context: Context) -> None:
        super().__init__(agent, context)
        self._decide, self._measure_due = agent.decider(context.rng), 0.0
        envs = context.make_envs(agent.settings.group_size)
        if agent.auxiliary_layer:
            for env in envs:
                env.watch_info(agent.auxiliary_layer.info)
        kind = Collector if envs[0].acting is None else SeatCollector
        self._collectors = deque(
            kind(env, lambda *step: self._decide(*step), agent.initial_state(env.num_envs))
            for env in envs
        )
        if not context.env_steps:  # the first gradient should not see raw observations
            for collector in self._collectors:
                agent.normalize.learn(context, stack([collector.observation]))

    @property
    def collector(self) -> Collector:
        """The one whose turn it is."""
        return self._collectors[0]

    @stopwatch.own.on("acting")
    def collect(self) -> Rollout:
        self._decide = self.agent.decider(self.context.rng)
        rollout = self.collector.collect(self.agent.settings.unroll)
        self._collectors.rotate(-1)
        scaling = self.agent.reward_scaling
        reward = scaling.learn(self.context, rollout.reward, rollout.terminated) * scaling.factor
        rollout = replace(rollout, reward=reward).without_faults(self.agent.settings.gamma)
        if time.monotonic() >= self._measure_due:
            self._measure_due = time.monotonic() + MEASURE_SECONDS
            self._measure(rollout)
        return rollout

    def _measure(self, rollout: Rollout) -> None:
        agent, settings = self.agent, self.agent.settings
        seen = (rollout.value, rollout.reward, rollout.next_value)
        ends = (rollout.terminated, rollout.truncated)
        error = generalized_advantages(*seen, *ends, settings.gamma, settings.gae_lambda)
        self.measured = {
            **explained_variance(rollout.value, rollout.value + error),
            **actions_at_bounds(rollout.action, agent.spec),
            **agent.reward_scaling.report(),
        }

    def finish(self, experience: Rollout) -> None:
        """Adds to the statistics. That changes the policy, so it comes after any learning."""
        self.agent.normalize.learn(self.context, experience.observation)
        self.show(experience)

    def show(self, rollout: Rollout) -> None:
        if self.agent.spec.points and self.context.wants_pictures():
            self.context.show("policy", self.agent.picture(rollout))

    def state(self) -> Arrays:
        first, *others = (collector.state() for collector in self._collectors)
        groups = nested(**{f"group{n}": state for n, state in enumerate(others, 1)})
        return super().state() | first | groups

    def load(self, state: Arrays) -> None:
        super().load(state)
        for n, collector in enumerate(self._collectors):
            collector.load(part_of(state, f"group{n}") if n else state)


class GradientWorker(Unroller, Worker):
    """Trades the gradient of each rollout for new weights.

    Args:
        learn: from a rollout and the entropy's weight, each network's gradient and a report.
    """

    def __init__(
        self,
        agent: PolicyAgent,
        context: Context,
        learn: Callable[[Rollout, float], tuple[Arrays, Report]],
    ) -> None:
        super().__init__(agent, context)
        self.learn = learn

    def gradients(self, experience: Rollout, progress: float) -> Iterator[Gradient]:
        lr, entropy_weight = self.agent.settings.annealed(progress)
        parts = experience.split(self.agent.settings.group_size)  # as if each had a worker
        found = [(len(part.initial_state), *self.learn(part, entropy_weight)) for part in parts]
        for envs, gradients, report in found:
            report = {**report, "lr": lr, "entropy_weight": entropy_weight}
            yield Gradient(gradients, dict.fromkeys(gradients, lr), report, envs)
