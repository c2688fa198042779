"""The roles that fill a replay and learn from it, for DQN, DDPG, TD3 and SAC.

`ReplayActor`s explore, and one `ReplayLearner` owns the replay. With `asynchronous`, each
`ReplayWorker` does both, with a replay of its own, and pushes every gradient.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from rl_suite.data.diagnostics import actions_at_bounds
from rl_suite.data.rate_limiter import RateLimiter
from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.rollout import stack, swap_axes
from rl_suite.data.sampling import Sample, Sampler
from rl_suite.data.selectors import Prioritized
from rl_suite.data.streams import OUTCOME, SEAT, Streams
from rl_suite.errors import RunError
from rl_suite.networks.auxiliary import blank_action, carry
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.torso import Tensors
from rl_suite.runs import stopwatch
from rl_suite.schemas.algos import ReplaySettings
from rl_suite.specs import Arrays, EnvSpec, nested, part_of
from rl_suite.training.demonstrated import Demonstrated
from rl_suite.training.feeding import Actor, Learner
from rl_suite.training.hindsight import Hindsight
from rl_suite.training.pushing import Gradient, Worker
from rl_suite.training.roles import Agent, AgentRole, Context, Report
from rl_suite.training.shared import SharedWeights

ERRORS = "errors"
"""The key of a gradient's report that has each sample's TD error, for priorities."""


def suits_xla(spec: EnvSpec) -> bool:
    """On a CPU, XLA slows convolutions down, and its threads can stall on a busy machine."""
    pools = tf.config.threading
    is_alone = pools.get_intra_op_parallelism_threads() == 1
    is_alone &= pools.get_inter_op_parallelism_threads() < 2
    return not spec.images and (is_alone or bool(tf.config.list_logical_devices("GPU")))


class Explorer(ABC):
    """Chooses the actions of one process's environments in training."""

    @abstractmethod
    def __call__(self, observation: Arrays, first: np.ndarray, at_random: bool) -> np.ndarray: ...

    def report(self) -> Report:
        return {}

    def state(self) -> Arrays:
        """What belongs to the episodes in progress."""
        return {}

    def load(self, state: Arrays) -> None:  # noqa: B027
        """Takes back what `state` returned."""


class Replayer(Agent, Protocol):
    """See `algorithms.replay_agent.ReplayAgent`."""

    settings: ReplaySettings
    networks: SharedWeights
    reward_scaling: Any

    def explorer(self, context: Context, envs: np.ndarray) -> Explorer: ...
    def prepared(self, batch: Sample, rng: np.random.Generator) -> tuple[Any, Any]: ...
    def all_gradients(self, values: Tensors, batch: Any) -> tuple[Tensors, Tensors]: ...
    def learning_rates(self) -> dict[str, float]: ...


class Exploring(AgentRole):
    """The half that acts. It takes `unroll` steps of each environment at a time."""

    agent: Replayer

    def __init__(self, agent: Replayer, context: Context) -> None:
        super().__init__(agent, context)
        self.settings = settings = agent.settings
        self.env = context.make_env()
        self.numbers = context.index + context.peers * np.arange(self.env.num_envs)
        self.explorer = agent.explorer(context, self.numbers)
        head = agent.auxiliary_layer
        goal_info = Hindsight(context).info if settings.hindsight.enabled else {}
        self.env.watch_info({**(head.info if head else {}), **goal_info})
        self._carries = bool(head or goal_info)
        self.observation, self.first = self.env.start(), np.ones(self.env.num_envs, bool)
        updates = 1 if settings.asynchronous else settings.publish_every
        self.unroll = max(int(updates / settings.updates_per_step / context.total_envs), 1)
        self._streams = Streams(self.env.num_envs, self.unroll)

    @stopwatch.own.on("acting")
    def collect(self) -> Arrays:
        """A row of steps for each environment."""
        at_random = self.context.env_steps < self.settings.warmup_steps
        self.measured = self.explorer.report()
        if self.env.acting is not None:
            return self._of_seats(at_random)
        steps = (self.step(at_random) for _ in range(self.unroll))
        by_step = stack([step.columns() | {"truncated": cut} for step, cut in steps])
        return swap_axes(by_step) | {"env": self.numbers}

    def step(self, at_random: bool) -> tuple[Transitions, np.ndarray]:
        """One in each environment, and where a limit then ended the episode."""
        observation = self.observation
        action = self.explorer(observation, self.first, at_random)
        step = self.env.step(dict.fromkeys(self.agent.spec.action, action))
        self.observation, self.first = step.observation, step.first
        if self._carries:
            observation = observation | carry(step.reward, step.info)
        outcome = (step.reward, step.terminated, step.last_observation)
        return Transitions(observation, action, *outcome), step.truncated

    def _of_seats(self, at_random: bool) -> Arrays:
        """The same rows, where an environment need not act at every step."""
        streams = self._streams
        while (rows := streams.take()) is None:
            action = self.explorer(self.observation, self.first, at_random)
            streams.write(
                self.env.acting, nested(observation=self.observation) | {"action": action}
            )
            step = self.env.step(dict.fromkeys(self.agent.spec.action, action))
            assert step.closed is not None
            outcome = {key: getattr(step, key) for key in OUTCOME}
            if self._carries:
                outcome |= nested(observation=carry(step.reward, step.info))
            streams.write(step.closed, nested(next_observation=step.last_observation) | outcome)
            streams.close(step.closed)
            self.observation, self.first = step.observation, step.first
        return {"env": self.numbers[rows.pop(SEAT)], **rows}

    def state(self) -> Arrays:
        episodes = self.explorer.state() | nested(env=self.env.state(self.observation))
        return super().state() | episodes

    def load(self, state: Arrays) -> None:
        super().load(state)
        if observation := self.env.load(part_of(state, "env")):
            self.observation, self.first = observation, self.env.first
            self.explorer.load(state)


class Learning(AgentRole):
    """The half that learns. The processes that have it share `replay_size` out equally."""

    agent: Replayer
    replay: Replay

    def __init__(self, agent: Replayer, context: Context) -> None:
        super().__init__(agent, context)
        self.settings = settings = agent.settings
        self.hindsight = Hindsight(context) if settings.hindsight.enabled else None
        blank, (idle,) = agent.spec.zeros(1), blank_action(agent.spec, 1).values()
        seen = blank | (agent.auxiliary_layer.blank(1) if agent.auxiliary_layer else {})
        seen |= self.hindsight.blank() if self.hindsight else {}
        capacity = math.ceil(settings.replay_size / context.peers)
        self.selector = Prioritized(capacity) if settings.priorities.enabled else None
        self.replay = Replay(
            capacity,
            Transitions(seen, idle, np.zeros(1, np.float32), np.zeros(1, bool), blank),
            self.selector,
            frames=not settings.asynchronous,  # workers' replays must be dealt out row by row
            episodes=settings.hindsight.enabled,
        )
        self.sampler = Sampler(self.replay, settings, self.hindsight)
        # The run's count covers the steps of a predecessor that died before it saved.
        warmup = max(settings.warmup_steps - context.env_steps, 0) // context.peers
        self.limiter = RateLimiter(settings.updates_per_step, warmup)
        self.xla, shown = suits_xla(agent.spec), context.demonstrations()
        self._demonstrated = Demonstrated(agent, shown) if shown else None

    def store(self, rows: Arrays) -> None:
        """Adds what `collect` gave to the statistics, and unscaled to the replay."""
        agent, context = self.agent, self.context
        seen = swap_axes(part_of(rows, "observation"))
        agent.normalize.learn(context, self.hindsight.mixed(seen) if self.hindsight else seen)
        limited = agent.reward_scaling.learn(context, rows["reward"].T, rows["terminated"].T)
        env = rows.pop("env").repeat(rows["reward"].shape[1])
        columns = {key: array.reshape(len(env), *array.shape[2:]) for key, array in rows.items()}
        steps = Transitions.of(columns)
        if self.hindsight:
            self.hindsight.check(steps)
        steps = steps._replace(
            observation=agent.normalize.tamed(steps.observation),
            next_observation=agent.normalize.tamed(steps.next_observation),
            reward=limited.T.ravel(),
        )
        self.replay.add(steps, env, columns["truncated"])
        can_sample = len(self.replay) >= min(self.settings.batch_size, self.replay.capacity)
        self.limiter.stepped(len(env), can_sample)
        self.measured = {
            **self.measured,
            **actions_at_bounds(dict.fromkeys(agent.spec.action, steps.action), agent.spec),
            **agent.reward_scaling.report(),
            "replay_size": len(self.replay),
        }

    def sample(self, shape: tuple[int, ...], progress: float) -> tuple[Any, np.ndarray]:
        """What `all_gradients` takes, and its keys in the replay."""
        context, rng, lesson = self.context, self.context.rng, tuple[Any, ...]()
        batch, keys = self.sampler.draw(shape, progress, rng)
        if self._demonstrated:
            batch, keys = self._demonstrated.mixed_in(batch, keys, progress, rng)
            lesson = self._demonstrated.lesson(shape, progress, context.env_steps, rng)
        return (*self.agent.prepared(batch, rng), *lesson), keys

    def take_errors(
        self, report: Mapping[str, Any], keys: np.ndarray, updates: int | None = None
    ) -> Report:
        """Sets priorities from the report on those samples, and returns the rest of it."""
        if self.settings.weighs_samples and ERRORS not in report:
            raise RunError(
                f"{type(self.agent).__name__} would ignore algo.n_step and algo.priorities. Its "
                "gradients must pass on the report of critic_gradient, which heeds them. Or else "
                "set algo.n_step=1, with no priorities."
            )
        if self.settings.priorities.enabled:
            self.sampler.update(keys[:updates], report[ERRORS][:updates])
        return {key: figure for key, figure in report.items() if key != ERRORS}

    def rates(self, progress: float) -> tuple[dict[str, float], Report]:
        """Each network's, and a report."""
        share = self.settings.lr_share(progress)
        rates = {name: rate * share for name, rate in self.agent.learning_rates().items()}
        return rates, {"lr": self.settings.lr * share}

    def state(self) -> Arrays:
        own = {"highest_priority": np.array(self.selector.highest)} if self.selector else {}
        return super().state() | own | self.limiter.state()

    def load(self, state: Arrays) -> None:
        super().load(state)
        self.limiter.load(state)
        if self.selector:
            self.selector.highest = float(state["highest_priority"])


class ReplayActor(Exploring, Actor):
    """The queue holds one row for each environment, so however many actors there are, their
    weights are at most three publications old."""

    def rows(self, experience: Arrays) -> dict[str, Arrays]:
        self.busy = True  # until its steps are on the queue
        return {ReplayLearner.queue: experience}

    def finish(self, experience: Arrays) -> None:
        self.busy = False


class ReplayLearner(Learning, Learner):
    """Images take as long to store and draw as to learn from. So in a cluster it does that for the
    next updates while another thread takes the present ones."""

    queue = "steps"
    busy = True  # until it has learned from the last step that was taken

    def __init__(self, agent: Replayer, context: Context) -> None:
        super().__init__(agent, context)
        self._draws_ahead = bool(agent.spec.images) and not context.in_process
        self._thread = ThreadPoolExecutor(1)
        self._under_way: Callable[[], Report] | None = None

    def gather(self) -> Generator[None, None, Arrays]:
        while True:
            is_over = self.context.others_have_stopped()
            if rows := self.context.drain(self.queue, patience=math.inf):
                return rows
            self.busy = not is_over
            yield

    def learn(self, batch: Arrays, progress: float) -> Iterator[Report]:
        self.store(batch)
        most, (rates, figures) = self.settings.publish_every, self.rates(progress)
        while count := min(self.limiter.due, most):
            batches, keys = self.sample((most, self.settings.batch_size), progress)
            self.limiter.updated(count)
            given = self.agent.all_gradients, batches, rates, count, self.xla
            if not self._draws_ahead:
                yield {**self.take_errors(self.optimizer.steps(*given), keys, count), **figures}
                continue
            if report := self._finish_updates():
                yield {**report, **figures}
            self._under_way = self._begin_updates(given, keys, count)

    def conclude(self) -> None:
        if self._finish_updates():
            self.publish(is_whole=True)
        super().conclude()

    def _begin_updates(self, given: Any, keys: np.ndarray, count: int) -> Callable[[], Report]:
        future = self._thread.submit(self.optimizer.steps, *given)
        return lambda: self.take_errors(future.result(), keys, count)

    def _finish_updates(self) -> Report:
        under_way, self._under_way = self._under_way, None
        return under_way() if under_way else {}


class ReplayWorker(Exploring, Learning, Worker):
    def __init__(self, agent: Replayer, context: Context) -> None:
        super().__init__(agent, context)
        self._gradients = Compiled(agent.all_gradients, self.xla)

    def gradients(self, experience: Arrays, progress: float) -> Iterator[Gradient]:
        self.store(experience)
        rates, figures = self.rates(progress)
        while self.limiter.due:
            self.limiter.updated(1)
            weights = {key: self.values[key] for key in self.agent.networks.weight_keys}
            batch, keys = self.sample((self.settings.batch_size,), progress)
            gradients, report = self._gradients(weights, batch)
            yield Gradient(gradients, rates, {**self.take_errors(report, keys), **figures})
