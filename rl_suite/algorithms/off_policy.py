"""What DDPG, TD3 and SAC share: an actor network and a critic, trained from a replay.

By default `Actor`s explore and put their steps on a queue. One `Learner` owns the replay, the
optimiser and the targets, and publishes its weights to the parameter servers.

With `exchange_every`, each `Worker` is both, with a replay of its own, and the servers own the
optimiser and the targets. A worker then pushes a gradient at every update, or takes that many
updates on its own copy and merges what they changed.
"""

import math
from abc import abstractmethod
from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite import stopwatch
from rl_suite.algorithms.base import Algorithm, Context, Report, Role
from rl_suite.algorithms.local_updates import LocalUpdates
from rl_suite.algorithms.normalization import Normalization
from rl_suite.algorithms.reward_scaling import RewardScaling
from rl_suite.algorithms.shared import UPDATES, SharedQueue, SharedState, SharedWeights
from rl_suite.data.diagnostics import actions_at_bounds
from rl_suite.data.noise import Noise
from rl_suite.data.rate_limiter import RateLimiter
from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.rollout import stack, swap_axes
from rl_suite.losses.q_learning import td_loss
from rl_suite.nesting import nested, part_of
from rl_suite.networks.auxiliary import carry, unloaded
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import is_finite
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import NoiseSettings, OffPolicySettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, Continuous, EnvSpec


class OffPolicy(Algorithm):
    networks: SharedWeights
    """With an `actor` and a `critic`."""
    noise: NoiseSettings
    """Of exploration."""

    def __init__(self, settings: OffPolicySettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        bounds = spec.action["continuous"]
        assert isinstance(bounds, Continuous)
        self.settings, self.bounds = settings, bounds
        self.normalize = Normalization(
            spec, settings.normalize_observations, network.subtract_background, network.scale_floats
        )
        self.reward_scaling = RewardScaling(settings.normalize_returns, gamma=0, wanted=1)
        self._action = Compiled(self.action)

    @abstractmethod
    def action(self, observation: Tensors, noise: tf.Tensor) -> tf.Tensor:
        """Within the bounds, from normalised observations. It is greedy where the noise is 0."""

    @abstractmethod
    def gradients(self, values: Tensors, batch: Any) -> tuple[Tensors, Tensors]:
        """Each network's gradient and a report, as a pure function of the shared values."""

    def batch(self, transitions: Transitions, rng: np.random.Generator) -> Any:
        """What `gradients` takes: the transitions, and any random numbers that it needs."""
        return transitions

    def all_gradients(self, values: Tensors, batch: tuple[Any, Any]) -> tuple[Tensors, Tensors]:
        """`gradients` of the first half, with the auxiliary head's of the second in the actor's."""
        gradients, report = self.gradients(values, batch[0])
        assert self.auxiliary_layer
        (seen, action), actor = batch[1], self.networks.networks["actor"]
        with tf.GradientTape() as tape:
            tape.watch(values["actor"])
            with actor.using(values["actor"]):
                features = actor.network.torso(unloaded(seen))
                loss, own = self.auxiliary_layer.loss(features, seen, {"continuous": action})
        extra = tape.gradient(loss, values["actor"], unconnected_gradients="zero")
        return gradients | {"actor": gradients["actor"] + extra}, report | own

    def shared(self) -> SharedState:
        queue = {} if self.settings.exchange_every else {"steps": SharedQueue(batches=1)}
        agent = replace(self.networks, acting=["actor"])
        return {"agent": agent, **self.normalize.shared(), **self.reward_scaling.shared(), **queue}

    def role(self, name: str, context: Context) -> Role:
        if name == "learner":
            return Learner(self, context)
        return Actor(self, context) if name == "actor" else Worker(self, context)

    def load(self, shared: Mapping[str, Arrays]) -> None:
        self.networks.networks["actor"].load(shared["agent"]["actor"])
        self.normalize.load(shared)

    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        shape = (len(first), len(self.bounds.low))
        noise = np.zeros(shape) if rng is None else rng.normal(0, self.noise.sigma, shape)
        return {"continuous": self.perturbed(observation, noise)}, state

    def act_in_graph(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Tensors, tf.Tensor]:
        noise = tf.zeros([first.shape[0], len(self.bounds.low)])
        if seed is not None:
            noise = tf.random.stateless_normal(noise.shape, seed, stddev=self.noise.sigma)
        return {"continuous": self.action(self.normalize.in_graph(observation), noise)}, state

    def assess(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, action: Tensors | None
    ) -> Tensors:
        """The value is that of the greedy action. Of two critics, the lower counts."""
        seen, critics = self.normalize.in_graph(observation), self.networks.networks["critic"]

        def q(action: tf.Tensor) -> tf.Tensor:
            return tf.reduce_min(critics.network(seen, action), 0) / self.reward_scaling.factor

        found = {"value": q(self.action(seen, tf.zeros([len(first), len(self.bounds.low)])))}
        return found | ({"q": q(action["continuous"])} if action else {})

    def load_all(self, shared: Mapping[str, Arrays]) -> None:
        self.load(shared)
        self.reward_scaling.load(shared)
        for name, weights in self.networks.networks.items():
            weights.load(shared["agent"][name])

    def perturbed(self, observation: Arrays, noise: np.ndarray) -> np.ndarray:
        return self._action(self.normalize(observation), noise.astype(np.float32))

    def critic_gradient(
        self, values: Tensors, batch: Transitions, q_t: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        """Towards r + gamma `q_t`, summed over the critics."""
        s_tm1, a_tm1, r_t, terminated_t, _ = batch
        with tf.GradientTape() as tape:
            tape.watch(values["critic"])
            q_tm1 = self.networks.networks["critic"].call(values["critic"], s_tm1, a_tm1)
            loss = sum(
                td_loss(q, r_t, terminated_t, q_t, self.settings.gamma) for q in tf.unstack(q_tm1)
            )
        gradient = tape.gradient(loss, values["critic"])
        gradient += self.settings.critic_weight_decay * values["critic"]
        target = r_t + self.settings.gamma * tf.where(terminated_t, 0.0, q_t)
        missed = tf.math.reduce_variance(target - q_tm1[0]) / tf.math.reduce_variance(target)
        report = {"critic_loss": loss, "q": tf.reduce_mean(q_tm1)}
        return gradient, report | {"explained_variance": tf.maximum(1 - missed, -1)}


class Exploring(Role):
    """The half that acts."""

    def __init__(self, agent: OffPolicy, context: Context) -> None:
        self.agent, self.context, self.settings = agent, context, agent.settings
        self.env = context.make_env()
        if agent.auxiliary_layer:
            self.env.watch_info(agent.auxiliary_layer.info)
        self.observation, self.first = self.env.start(), np.ones(self.env.num_envs, bool)
        self.action_shape = (self.env.num_envs, len(agent.bounds.low))
        self.noise = Noise(agent.noise, self.action_shape)

    @stopwatch.own.on("acting")
    def step(self, at_random: bool) -> tuple[Transitions, np.ndarray]:
        """One in each environment, and where a limit then ended the episode."""
        agent, rng, observation = self.agent, self.context.rng, self.observation
        if at_random:
            action = rng.uniform(agent.bounds.low, agent.bounds.high, self.action_shape)
            action = action.astype(np.float32)
        else:
            action = agent.perturbed(observation, self.noise.sample(self.first, rng))
        step = self.env.step({"continuous": action})
        self.observation, self.first = step.observation, step.first
        if agent.auxiliary_layer:
            observation = observation | carry(step.reward, step.info)
        outcome = (step.reward, step.terminated, step.last_observation)
        return Transitions(observation, action, *outcome), step.truncated

    def state(self) -> Arrays:
        return {"noise": self.noise.value} | nested(env=self.env.state(self.observation))

    def load(self, state: Arrays) -> None:
        if observation := self.env.load(part_of(state, "env")):
            self.observation, self.first = observation, self.env.first
            self.noise.value = state["noise"]


class Learning(Role):
    """The half that learns. The processes that have it share `replay_size` out equally."""

    replay: Replay

    def __init__(self, agent: OffPolicy, context: Context) -> None:
        self.agent, self.context, self.settings = agent, context, agent.settings
        blank, idle = agent.spec.zeros(1), np.zeros((1, len(agent.bounds.low)), np.float32)
        seen = blank | (agent.auxiliary_layer.blank(1) if agent.auxiliary_layer else {})
        self.replay = Replay(
            math.ceil(self.settings.replay_size / context.peers),
            Transitions(seen, idle, idle[:, 0], np.zeros(1, bool), blank),
        )
        self._shares_rewards = agent.reward_scaling.shared().keys() <= agent.shared().keys()
        # On a CPU, XLA slows convolutions down, and its threads can stall on a busy machine.
        pools = tf.config.threading
        is_alone = pools.get_intra_op_parallelism_threads() == 1
        is_alone &= pools.get_inter_op_parallelism_threads() < 2
        xla = not agent.spec.images and (is_alone or bool(tf.config.list_logical_devices("GPU")))
        gradients = agent.all_gradients if agent.auxiliary_layer else agent.gradients
        self.gradients = Compiled(gradients, xla)
        self.local_updates = LocalUpdates(agent.networks, gradients, xla)

    @property
    def can_sample(self) -> bool:
        return len(self.replay) >= min(self.settings.batch_size, self.replay.capacity)

    def sample(self, *shape: int) -> Any:
        batch, normalize = self.replay.sample(shape, self.context.rng), self.agent.normalize
        batch = batch._replace(
            observation=normalize(batch.observation),
            next_observation=normalize(batch.next_observation),
            reward=batch.reward * self.agent.reward_scaling.factor,
        )
        own = self.agent.batch(
            batch._replace(observation=unloaded(batch.observation)), self.context.rng
        )
        if not self.agent.auxiliary_layer:
            return own
        return own, (batch.observation | carry(batch.reward, {}), batch.action)

    def take_in(self, steps: Transitions) -> None:
        """Adds new steps to the rewards' statistics. The replay keeps them unscaled."""
        figures = actions_at_bounds({"continuous": steps.action}, self.agent.spec)
        if (scaling := self.agent.reward_scaling).is_on and self._shares_rewards:
            scaling.learn(self.context, steps.reward, steps.terminated)
            figures["reward_scale"] = float(scaling.factor)
        self.measured = figures

    def rates(self) -> dict[str, float]:
        settings = self.settings
        scale = settings.lr_share(self.context.progress)
        rates = dict.fromkeys(self.agent.networks.networks, settings.lr * scale)
        return rates | {"critic": settings.critic_lr * scale}


class Actor(Exploring):
    """An item of the queue is a few steps of one environment. The queue holds one item for each,
    so however many actors there are, their weights are at most three publications old."""

    def run(self) -> Iterator[Report | None]:
        agent, context, settings = self.agent, self.context, self.settings
        unroll = max(
            int(settings.publish_every / settings.updates_per_step / context.total_envs), 1
        )
        env = context.index + context.peers * np.arange(self.env.num_envs)
        while True:
            self.busy = True
            agent.load({"agent": context.policy("agent"), **agent.normalize.pull(context)})
            warming_up = context.env_steps < settings.warmup_steps
            steps = (self.step(at_random=warming_up) for _ in range(unroll))
            by_step = stack([step.columns() | {"truncated": cut} for step, cut in steps])
            yield from context.put("steps", swap_axes(by_step) | {"env": env})
            self.busy = False
            yield {}


class Learner(Learning):
    def __init__(self, agent: OffPolicy, context: Context) -> None:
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
        self.agent.normalize.learn(self.context, swap_axes(part_of(items, "observation")))
        self.take_in(Transitions.of(steps))
        self.limiter.stepped(len(env), self.can_sample)

    def learn(self, values: Arrays) -> tuple[Arrays, Report]:
        """Takes updates that are due, and publishes the result unless it is not finite."""
        most, rates = self.settings.publish_every, self.rates()
        count, batches = min(self.limiter.due, most), self.sample(most, self.settings.batch_size)
        updated, report = self.local_updates(values, batches, rates, count)
        self.limiter.updated(count)
        self.context.vouch("update", finite := is_finite(updated))
        if finite:
            self.context.publish("agent", updated)
        return (updated if finite else values), {**report, "lr": rates["actor"]}

    def state(self) -> Arrays:
        return self.limiter.state()

    def load(self, state: Arrays) -> None:
        self.limiter.load(state)


class Worker(Exploring, Learning):
    def __init__(self, agent: OffPolicy, context: Context) -> None:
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
            agent.normalize.learn(context, stack(seen))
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
        return values, {**report, "lr": rates["actor"]}

    def state(self) -> Arrays:
        return super().state() | {"updates_owed": np.array(self.updates_owed)}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self.updates_owed = float(state["updates_owed"])
