"""The roles that unroll a `PolicyAgent`."""

from collections.abc import Callable, Iterator

from rl_suite import stopwatch
from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.policy_agent import PolicyAgent
from rl_suite.data.rollout import Collector, Rollout, stack
from rl_suite.specs import Arrays


class Unroller(Role):
    """Subclasses say what becomes of each rollout."""

    def __init__(self, agent: PolicyAgent, context: Context) -> None:
        self.agent, self.context = agent, context
        env = context.make_env()
        self._decide = agent.decider(context.rng)
        self.collector = Collector(
            env, lambda *step: self._decide(*step), agent.initial_state(env.num_envs)
        )

    def catch_up(self) -> Arrays:
        """Takes on the shared state, and returns the agent's. Call it before the first rollout."""
        agent, context = self.agent, self.context
        shared = {name: context.pull(name) for name in ("agent", *agent.normalize.shared())}
        agent.load(shared)
        if not context.env_steps:  # the first gradient should not see raw observations
            agent.normalize.learn(context, stack([self.collector.observation]))
        return shared["agent"]

    @stopwatch.own.on("acting")
    def collect(self) -> Rollout:
        self._decide = self.agent.decider(self.context.rng)
        return self.collector.collect(self.agent.settings.unroll)

    def finish(self, rollout: Rollout) -> None:
        """Adds to the statistics. That changes the policy, so it comes after any learning."""
        self.agent.normalize.learn(self.context, rollout.observation)
        if self.agent.spec.points and self.context.wants_pictures():
            self.context.show("policy", self.agent.picture(rollout))

    def state(self) -> Arrays:
        return self.collector.state()

    def load(self, state: Arrays) -> None:
        self.collector.load(state)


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

    def run(self) -> Iterator[Report | None]:
        agent, context = self.agent, self.context
        self.catch_up()
        while True:
            lr, entropy_weight = agent.settings.annealed(context.progress)
            rollout = self.collect()
            gradients, report = self.learn(rollout, entropy_weight)
            values = yield from context.push("agent", gradients, dict.fromkeys(gradients, lr))
            agent.load({"agent": values})
            self.finish(rollout)
            yield {**report, "lr": lr, "entropy_weight": entropy_weight}
