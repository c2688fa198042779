"""What DDPG, TD3 and SAC share: an actor and a critic, trained from each worker's own replay.

The networks, their targets and the optimiser's state live on the parameter servers. A worker either
pushes a gradient at every update, or takes `exchange_every` updates on its own copy and merges
what they changed.
"""

import math
from abc import abstractmethod
from collections.abc import Generator, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite import stopwatch
from rl_suite.algorithms.base import Algorithm, Context, Report, Role
from rl_suite.algorithms.local_updates import LocalUpdates
from rl_suite.algorithms.normalization import Normalization
from rl_suite.algorithms.shared import SharedState, SharedWeights
from rl_suite.data.noise import Noise
from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.rollout import stack
from rl_suite.losses.q_learning import td_loss
from rl_suite.nesting import nested, part_of
from rl_suite.networks.compiled import Compiled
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
            spec, settings.normalize_observations, network.subtract_background
        )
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

    def shared(self) -> SharedState:
        return {"agent": self.networks, **self.normalize.shared()}

    def role(self, name: str, context: Context) -> Role:
        return Worker(self, context)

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
        return gradient, {"critic_loss": loss, "q": tf.reduce_mean(q_tm1)}


class Worker(Role):
    replay: Replay

    def __init__(self, agent: OffPolicy, context: Context) -> None:
        self.agent, self.context, self.settings = agent, context, agent.settings
        self.env = context.make_env()
        self.observation, self.first = self.env.start(), np.ones(self.env.num_envs, bool)
        self.action_shape = (self.env.num_envs, len(agent.bounds.low))
        self.noise = Noise(agent.noise, self.action_shape)
        blank, idle = self.observation, np.zeros(self.action_shape, np.float32)
        self.replay = Replay(
            math.ceil(self.settings.replay_size / context.peers),
            Transitions(blank, idle, idle[:, 0], self.first, blank),
        )
        self.updates_owed = 0.0
        xla = not agent.spec.images  # it slows convolutions down
        self.gradients = Compiled(agent.gradients, xla)
        self.local_updates = LocalUpdates(agent.networks, agent.gradients, xla)

    def run(self) -> Iterator[Report | None]:
        agent, context, settings = self.agent, self.context, self.settings
        shared = {name: context.pull(name) for name in agent.shared()}
        agent.load(shared)
        values = shared["agent"]
        wanted = settings.exchange_every / settings.updates_per_step
        unroll = math.ceil(wanted / self.env.num_envs)
        while True:
            warming_up = context.env_steps < settings.warmup_steps
            seen = [self.explore(at_random=warming_up) for _ in range(unroll)]
            agent.normalize.learn(context, stack(seen))
            if not warming_up and len(self.replay) >= min(
                settings.batch_size, self.replay.capacity
            ):
                self.updates_owed += unroll * self.env.num_envs * settings.updates_per_step

            report: Report = {}
            while self.updates_owed >= settings.exchange_every:
                self.updates_owed -= settings.exchange_every
                values, report = yield from self.learn(values)
            agent.load({"agent": values})
            yield {**report, "replay_size": len(self.replay)}

    @stopwatch.own.on("acting")
    def explore(self, at_random: bool) -> Arrays:
        """Takes and stores one step in each environment. Returns the observation it acted on."""
        agent, rng, observation = self.agent, self.context.rng, self.observation
        if at_random:
            action = rng.uniform(agent.bounds.low, agent.bounds.high, self.action_shape)
            action = action.astype(np.float32)
        else:
            action = agent.perturbed(observation, self.noise.sample(self.first, rng))
        step = self.env.step({"continuous": action})
        left_out = self.replay.add(
            Transitions(observation, action, step.reward, step.terminated, step.last_observation)
        )
        self.context.vouch("transition", finite=not left_out)
        self.observation, self.first = step.observation, step.first
        return observation

    def learn(self, values: Arrays) -> Generator[None, None, tuple[Arrays, Report]]:
        """The updates of one exchange. Returns the shared values after it."""
        context, settings = self.context, self.settings
        scale = 1 - context.progress if settings.anneal_lr else 1
        rates = dict.fromkeys(self.agent.networks.networks, settings.lr * scale)
        rates["critic"] = settings.critic_lr * scale
        if settings.exchange_every == 1:
            weights = {key: values[key] for key in self.agent.networks.weight_keys}
            gradients, report = self.gradients(weights, self.sample(settings.batch_size))
            values = yield from context.push("agent", gradients, rates)
        else:
            batches = self.sample(settings.exchange_every, settings.batch_size)
            updated, report = self.local_updates(values, batches, rates)
            values = context.merge("agent", values, updated)
        return values, {**report, "lr": rates["actor"]}

    def sample(self, *shape: int) -> Any:
        batch, normalize = self.replay.sample(shape, self.context.rng), self.agent.normalize
        batch = batch._replace(
            observation=normalize(batch.observation),
            next_observation=normalize(batch.next_observation),
        )
        return self.agent.batch(batch, self.context.rng)

    def state(self) -> Arrays:
        own = {"noise": self.noise.value, "updates_owed": np.array(self.updates_owed)}
        return own | nested(env=self.env.state(self.observation))

    def load(self, state: Arrays) -> None:
        self.updates_owed = float(state["updates_owed"])
        if observation := self.env.load(part_of(state, "env")):
            self.observation, self.first = observation, self.env.first
            self.noise.value = state["noise"]
