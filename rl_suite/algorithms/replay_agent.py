"""What DQN, DDPG, TD3 and SAC share: the roles that fill a replay and learn from it.

By default `Actor`s explore and put their steps on a queue. One `Learner` owns the replay, the
optimiser and the targets, and publishes its weights to the parameter servers.

With `exchange_every`, each `Worker` is both, with a replay of its own, and the servers own the
optimiser and the targets. A worker then pushes a gradient at every update, or takes that many
updates on its own copy and merges what they changed.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm, Context, Report, Role
from rl_suite.algorithms.reward_scaling import RewardScaling
from rl_suite.data.diagnostics import actions_at_bounds
from rl_suite.data.rate_limiter import RateLimiter
from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.rollout import stack, swap_axes
from rl_suite.data.sampling import Sampler
from rl_suite.data.selectors import Prioritized
from rl_suite.data.streams import OUTCOME, SEAT, Streams
from rl_suite.errors import RunError
from rl_suite.networks.auxiliary import CARRIED, blank_action, carry, unloaded
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import is_finite
from rl_suite.networks.torso import Tensors
from rl_suite.runs import stopwatch
from rl_suite.schemas.algos import ReplaySettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec, nested, part_of
from rl_suite.training.hindsight import Hindsight
from rl_suite.training.normalization import Normalization
from rl_suite.training.optimizer import LocalUpdates
from rl_suite.training.shared import UPDATES, SharedQueue, SharedState, SharedWeights

ERRORS = "errors"
"""The key of a gradient's report that has each sample's TD error, for priorities."""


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


class ReplayAgent(Algorithm):
    networks: SharedWeights
    acting: ClassVar[str]
    """The network that actors need."""
    weighs_samples: ClassVar[bool] = False
    """Whether its batch is always a `Sample`. Otherwise it is only where the settings need one."""

    def __init__(self, settings: ReplaySettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.settings = settings
        self.normalize = Normalization(
            spec, settings.normalize_observations, network.subtract_background, network.scale_floats
        )
        self.reward_scaling = RewardScaling(settings.normalize_returns, gamma=0, wanted=1)

    @abstractmethod
    def explorer(self, context: Context, envs: np.ndarray) -> Explorer:
        """For the environments that have these numbers among the run's."""

    @abstractmethod
    def gradients(self, values: Tensors, batch: Any) -> tuple[Tensors, Tensors]:
        """Each network's gradient and a report, as a pure function of the shared values."""

    def batch(self, transitions: Transitions, rng: np.random.Generator) -> Any:
        """What `gradients` takes: the transitions, and any random numbers that it needs."""
        return transitions

    def all_gradients(self, values: Tensors, batch: tuple[Any, Any]) -> tuple[Tensors, Tensors]:
        """`gradients` of the first half, with the auxiliary head's of the second added."""
        gradients, report = self.gradients(values, batch[0])
        assert self.auxiliary_layer
        (seen, action), name, (kind,) = batch[1], self.acting, self.spec.action
        actor = self.networks.networks[name]
        with tf.GradientTape() as tape:
            tape.watch(values[name])
            with actor.using(values[name]):
                features = actor.network.torso(unloaded(seen))
                loss, own = self.auxiliary_layer.loss(features, seen, {kind: action})
        extra = tape.gradient(loss, values[name], unconnected_gradients="zero")
        return gradients | {name: gradients[name] + extra}, report | own

    def shared(self) -> SharedState:
        queue = {} if self.settings.exchange_every else {"steps": SharedQueue(batches=1)}
        agent = replace(self.networks, acting=[self.acting])
        return {"agent": agent, **self.normalize.shared(), **self.reward_scaling.shared(), **queue}

    def role(self, name: str, context: Context) -> Role:
        if name == "learner":
            return Learner(self, context)
        return Actor(self, context) if name == "actor" else Worker(self, context)

    def load(self, shared: Mapping[str, Arrays]) -> None:
        self.networks.networks[self.acting].load(shared["agent"][self.acting])
        self.normalize.load(shared)

    def load_all(self, shared: Mapping[str, Arrays]) -> None:
        self.load(shared)
        self.reward_scaling.load(shared)
        for name, weights in self.networks.networks.items():
            weights.load(shared["agent"][name])

    def learning_rates(self) -> dict[str, float]:
        """Each network's, before the schedule."""
        return dict.fromkeys(self.networks.networks, self.settings.lr)


def explained_share(value: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """Of the targets' variance, and at least -1."""
    missed = tf.math.reduce_variance(target - value) / tf.math.reduce_variance(target)
    return tf.maximum(1 - missed, -1)


class Exploring(Role):
    """The half that acts."""

    def __init__(self, agent: ReplayAgent, context: Context) -> None:
        self.agent, self.context, self.settings = agent, context, agent.settings
        self.env = context.make_env()
        self.numbers = context.index + context.peers * np.arange(self.env.num_envs)
        self.explorer = agent.explorer(context, self.numbers)
        head = agent.auxiliary_layer
        self._goal_info = Hindsight(context).info if self.settings.hindsight.enabled else {}
        self._head_info = head.info if head else {}
        self.env.watch_info({**self._head_info, **self._goal_info})
        self.observation, self.first = self.env.start(), np.ones(self.env.num_envs, bool)

    @stopwatch.own.on("acting")
    def step(self, at_random: bool) -> tuple[Transitions, np.ndarray]:
        """One in each environment, and where a limit then ended the episode."""
        observation = self.observation
        action = self.explorer(observation, self.first, at_random)
        step = self.env.step(dict.fromkeys(self.agent.spec.action, action))
        self.observation, self.first = step.observation, step.first
        if self.agent.auxiliary_layer or self._goal_info:
            observation = observation | carry(step.reward, step.info)
        outcome = (step.reward, step.terminated, step.last_observation)
        return Transitions(observation, action, *outcome), step.truncated

    def state(self) -> Arrays:
        return self.explorer.state() | nested(env=self.env.state(self.observation))

    def load(self, state: Arrays) -> None:
        if observation := self.env.load(part_of(state, "env")):
            self.observation, self.first = observation, self.env.first
            self.explorer.load(state)


class Learning(Role):
    """The half that learns. The processes that have it share `replay_size` out equally."""

    replay: Replay

    def __init__(self, agent: ReplayAgent, context: Context) -> None:
        self.agent, self.context, self.settings = agent, context, agent.settings
        settings, head = self.settings, agent.auxiliary_layer
        self.hindsight = Hindsight(context) if settings.hindsight.enabled else None
        blank, (idle,) = agent.spec.zeros(1), blank_action(agent.spec, 1).values()
        seen = blank | (head.blank(1) if head else {})
        seen |= self.hindsight.blank() if self.hindsight else {}
        capacity = math.ceil(settings.replay_size / context.peers)
        self.selector = Prioritized(capacity) if settings.priorities.enabled else None
        self.replay = Replay(
            capacity,
            Transitions(seen, idle, np.zeros(1, np.float32), np.zeros(1, bool), blank),
            self.selector,
            frames=not settings.exchange_every,  # workers' replays must be dealt out row by row
            episodes=settings.hindsight.enabled,
        )
        self.sampler, self._keys = Sampler(self.replay, settings, self.hindsight), np.zeros(0, int)
        self._shares_rewards = agent.reward_scaling.shared().keys() <= agent.shared().keys()
        # On a CPU, XLA slows convolutions down, and its threads can stall on a busy machine.
        pools = tf.config.threading
        is_alone = pools.get_intra_op_parallelism_threads() == 1
        is_alone &= pools.get_inter_op_parallelism_threads() < 2
        xla = not agent.spec.images and (is_alone or bool(tf.config.list_logical_devices("GPU")))
        gradients = agent.all_gradients if head else agent.gradients
        self.gradients = Compiled(gradients, xla)
        self.local_updates = LocalUpdates(agent.networks, gradients, xla)

    @property
    def can_sample(self) -> bool:
        return len(self.replay) >= min(self.settings.batch_size, self.replay.capacity)

    def sample(self, *shape: int) -> Any:
        agent, rng, batch = self.agent, self.context.rng, self._draw(shape)
        batch = batch._replace(
            observation=agent.normalize(batch.observation),
            next_observation=agent.normalize(batch.next_observation),
            reward=batch.reward * agent.reward_scaling.factor,
        )
        own = agent.batch(batch._replace(observation=unloaded(batch.observation)), rng)
        if not agent.auxiliary_layer:
            return own
        paid = part_of(batch.observation, CARRIED)["reward"] * agent.reward_scaling.factor
        return own, (batch.observation | carry(paid, {}), batch.action)

    def _draw(self, shape: tuple[int, ...]) -> Any:
        is_weighed = self.agent.weighs_samples or self.settings.weighs_samples
        if not (is_weighed or self.hindsight):
            return self.replay.sample(shape, self.context.rng)
        batch, self._keys = self.sampler.draw(shape, self.context.progress, self.context.rng)
        return batch if is_weighed else Transitions(*batch[:5])

    def take_errors(self, report: Mapping[str, Any], updates: int | None = None) -> Report:
        """Sets priorities from the report on the latest samples, and returns the rest of it."""
        if self.settings.weighs_samples and ERRORS not in report:
            raise RunError(
                f"{type(self.agent).__name__} would ignore algo.n_step and algo.priorities. Its "
                "gradients must pass on the report of critic_gradient, which heeds them."
            )
        if self.settings.priorities.enabled:
            self.sampler.update(self._keys[:updates], report[ERRORS][:updates])
        return {key: figure for key, figure in report.items() if key != ERRORS}

    def learn_scales(self, observation: Arrays) -> None:
        """Adds arrays of [T, N, ...] to the observations' statistics."""
        seen = self.hindsight.mixed(observation) if self.hindsight else observation
        self.agent.normalize.learn(self.context, seen)

    def take_in(self, steps: Transitions) -> None:
        """Adds new steps to the rewards' statistics. The replay keeps them unscaled."""
        spec = self.agent.spec
        if self.hindsight:
            self.hindsight.check(steps)
        figures = actions_at_bounds(dict.fromkeys(spec.action, steps.action), spec)
        if (scaling := self.agent.reward_scaling).is_on and self._shares_rewards:
            scaling.learn(self.context, steps.reward, steps.terminated)
            figures["reward_scale"] = float(scaling.factor)
        self.measured = figures

    def state(self) -> Arrays:
        return {"highest_priority": np.array(self.selector.highest)} if self.selector else {}

    def load(self, state: Arrays) -> None:
        if self.selector:
            self.selector.highest = float(state["highest_priority"])

    def rates(self) -> dict[str, float]:
        scale = self.settings.lr_share(self.context.progress)
        return {name: rate * scale for name, rate in self.agent.learning_rates().items()}


class Actor(Exploring):
    """An item of the queue is a few steps of one environment. The queue holds one item for each,
    so however many actors there are, their weights are at most three publications old."""

    def run(self) -> Iterator[Report | None]:
        agent, context, settings = self.agent, self.context, self.settings
        unroll = max(
            int(settings.publish_every / settings.updates_per_step / context.total_envs), 1
        )
        streams = Streams(self.env.num_envs, unroll)
        while True:
            self.busy = True
            agent.load({"agent": context.policy("agent"), **agent.normalize.pull(context)})
            warming_up = context.env_steps < settings.warmup_steps
            if agent.spec.agents:
                items = self._of_seats(streams, warming_up)
            else:
                steps = (self.step(at_random=warming_up) for _ in range(unroll))
                by_step = stack([step.columns() | {"truncated": cut} for step, cut in steps])
                items = swap_axes(by_step) | {"env": self.numbers}
            yield from context.put("steps", items)
            self.busy = False
            yield self.explorer.report()

    @stopwatch.own.on("acting")
    def _of_seats(self, streams: Streams, at_random: bool) -> Arrays:
        """The same items, where each environment is an agent that need not act at every step."""
        while (rows := streams.take()) is None:
            action = self.explorer(self.observation, self.first, at_random)
            streams.write(
                self.env.acting, nested(observation=self.observation) | {"action": action}
            )
            step = self.env.step(dict.fromkeys(self.agent.spec.action, action))
            assert step.closed is not None
            outcome = {key: getattr(step, key) for key in OUTCOME}
            if self.agent.auxiliary_layer:
                outcome |= nested(observation=carry(step.reward, step.info))
            streams.write(step.closed, nested(next_observation=step.last_observation) | outcome)
            streams.close(step.closed)
            self.observation, self.first = step.observation, step.first
        return {"env": self.numbers[rows.pop(SEAT)], **rows}


class Learner(Learning):
    def __init__(self, agent: ReplayAgent, context: Context) -> None:
        super().__init__(agent, context)
        self.limiter = RateLimiter(self.settings.updates_per_step, self.settings.warmup_steps)
        self.busy = True  # until it has learned from the last step that was taken

    def run(self) -> Iterator[Report | None]:
        agent, context = self.agent, self.context
        values = context.pull("agent")
        agent.normalize.load(agent.normalize.pull(context))
        if values[UPDATES]:  # its predecessor may have died before it saved
            self.limiter.warmup_left = 0
        while True:
            is_over = context.others_have_stopped()
            if not (items := context.drain("steps")):
                self.busy = not is_over
                yield None
                continue
            self.store(items)
            report: Report = {}
            while self.limiter.due:
                values, report = self.learn(values)
                if context.is_stopping:
                    yield report
            yield {**report, "replay_size": len(self.replay)}

    def store(self, items: Arrays) -> None:
        env = items.pop("env").repeat(items["reward"].shape[1])
        steps = {key: array.reshape(len(env), *array.shape[2:]) for key, array in items.items()}
        left_out = self.replay.add(Transitions.of(steps), env, steps["truncated"])
        self.context.vouch("transition", finite=not left_out)
        self.learn_scales(swap_axes(part_of(items, "observation")))
        self.take_in(Transitions.of(steps))
        self.limiter.stepped(len(env), self.can_sample)

    def learn(self, values: Arrays) -> tuple[Arrays, Report]:
        """Takes updates that are due, and publishes the result unless it is not finite."""
        most, rates = self.settings.publish_every, self.rates()
        count, batches = min(self.limiter.due, most), self.sample(most, self.settings.batch_size)
        updated, report = self.local_updates(values, batches, rates, count)
        report = self.take_errors(report, count)
        self.limiter.updated(count)
        self.context.vouch("update", finite := is_finite(updated))
        if finite:
            self.context.publish("agent", updated)
        return (updated if finite else values), {**report, "lr": rates[self.agent.acting]}

    def state(self) -> Arrays:
        return super().state() | self.limiter.state()

    def load(self, state: Arrays) -> None:
        super().load(state)
        self.limiter.load(state)


class Worker(Exploring, Learning):
    def __init__(self, agent: ReplayAgent, context: Context) -> None:
        Exploring.__init__(self, agent, context)
        Learning.__init__(self, agent, context)
        self.updates_owed, self._at_once = 0.0, self.settings.exchange_every or 1

    def run(self) -> Iterator[Report | None]:
        agent, context, settings = self.agent, self.context, self.settings
        shared = {name: context.pull(name) for name in agent.shared()}
        agent.load(shared)
        values = shared["agent"]
        unroll = math.ceil(self._at_once / settings.updates_per_step / self.env.num_envs)
        while True:
            warming_up = context.env_steps < settings.warmup_steps
            seen = [self.explore(at_random=warming_up) for _ in range(unroll)]
            self.learn_scales(stack(seen))
            if not warming_up and self.can_sample:
                self.updates_owed += unroll * self.env.num_envs * settings.updates_per_step

            report: Report = {}
            while self.updates_owed >= self._at_once:
                self.updates_owed -= self._at_once
                values, report = yield from self.learn(values)
            agent.load({"agent": values})
            yield {**report, "replay_size": len(self.replay)}

    def explore(self, at_random: bool) -> Arrays:
        """Takes and stores one step in each environment. Returns the observation it acted on."""
        step, truncated = self.step(at_random)
        self.context.vouch("transition", finite=not self.replay.add(step, truncated=truncated))
        self.take_in(step)
        return step.observation

    def learn(self, values: Arrays) -> Generator[None, None, tuple[Arrays, Report]]:
        """The updates of one exchange. Returns the shared values after it."""
        context, size, rates = self.context, self.settings.batch_size, self.rates()
        if self._at_once == 1:
            weights = {key: values[key] for key in self.agent.networks.weight_keys}
            gradients, report = self.gradients(weights, self.sample(size))
            values = yield from context.push("agent", gradients, rates)
        else:
            updated, report = self.local_updates(values, self.sample(self._at_once, size), rates)
            values = context.merge("agent", values, updated)
        return values, {
            **self.take_errors(report),
            **self.explorer.report(),
            "lr": rates[self.agent.acting],
        }

    def state(self) -> Arrays:
        owed = {"updates_owed": np.array(self.updates_owed)}
        return Exploring.state(self) | Learning.state(self) | owed

    def load(self, state: Arrays) -> None:
        Exploring.load(self, state)
        Learning.load(self, state)
        self.updates_owed = float(state["updates_owed"])
