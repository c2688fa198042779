"""The roles that unroll a `PolicyAgent`."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.policy_agent import PolicyAgent
from rl_suite.data.diagnostics import actions_at_bounds, explained_variance
from rl_suite.data.rollout import Collector, Rollout, stack
from rl_suite.data.seat_rollout import SeatCollector
from rl_suite.losses.returns import generalized_advantages
from rl_suite.networks.whitening import Whitener
from rl_suite.runs import stopwatch
from rl_suite.specs import Arrays, nested, part_of

MEASURE_SECONDS = 0.2
"""Rollouts may come a thousand times a second, and a sample of them tells as much."""


class Unroller(Role):
    """Subclasses say what becomes of each rollout.

    A worker with more environments than an update takes has them in groups, which take turns.
    """

    def __init__(self, agent: PolicyAgent, context: Context) -> None:
        self.agent, self.context = agent, context
        self._decide, self._measure_due = agent.decider(context.rng), 0.0
        # A subclass may declare shared state of its own, without the statistics.
        self._shares_rewards = agent.reward_scaling.shared().keys() <= agent.shared().keys()
        envs = context.make_envs(agent.settings.group_size)
        if agent.auxiliary_layer:
            for env in envs:
                env.watch_info(agent.auxiliary_layer.info)
        kind = SeatCollector if agent.spec.agents else Collector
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

    @collector.setter
    def collector(self, collector: Collector) -> None:
        self._collectors[0] = collector

    def catch_up(self) -> Arrays:
        """Takes on the shared state, and returns the agent's. Call it before the first rollout."""
        values = self.context.pull("agent")
        self.agent.load({"agent": values, **self.agent.normalize.pull(self.context)})
        return values

    @stopwatch.own.on("acting")
    def collect(self) -> Rollout:
        self._decide = self.agent.decider(self.context.rng)
        rollout = self.collector.collect(self.agent.settings.unroll)
        self._collectors.rotate(-1)
        if (scaling := self.agent.reward_scaling).is_on and self._shares_rewards:
            scaling.learn(self.context, rollout.reward, rollout.terminated)
            rollout = replace(rollout, reward=rollout.reward * scaling.factor)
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
        }
        if agent.reward_scaling.is_on:
            self.measured["reward_scale"] = float(agent.reward_scaling.factor)

    def finish(self, rollout: Rollout) -> None:
        """Adds to the statistics. That changes the policy, so it comes after any learning."""
        self.agent.normalize.learn(self.context, rollout.observation)
        self.show(rollout)

    def show(self, rollout: Rollout) -> None:
        if self.agent.spec.points and self.context.wants_pictures():
            self.context.show("policy", self.agent.picture(rollout))

    def state(self) -> Arrays:
        first, *others = (collector.state() for collector in self._collectors)
        return first | nested(**{f"group{n}": state for n, state in enumerate(others, 1)})

    def load(self, state: Arrays) -> None:
        for n, collector in enumerate(self._collectors):
            collector.load(part_of(state, f"group{n}") if n else state)


class GradientWorker(Unroller):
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
        self._whiten = Whitener(agent.weights, agent.settings.whitening)

    def run(self) -> Iterator[Report | None]:
        agent, context = self.agent, self.context
        values = self.catch_up()
        while True:
            lr, entropy_weight = agent.settings.annealed(context.progress)
            rollout = self.collect()
            gradients, report = self.learn(rollout, entropy_weight)
            gradients = self._whiten(gradients)
            rates, before = dict.fromkeys(gradients, lr), values
            count = len(rollout.initial_state) if agent.settings.envs_per_update else 1
            values = yield from context.push("agent", gradients, rates, count)
            if values is not before:
                agent.load({"agent": values})
            self.finish(rollout)
            yield {**report, "lr": lr, "entropy_weight": entropy_weight}

    def state(self) -> Arrays:
        return super().state() | self._whiten.state()

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._whiten.load(state)
