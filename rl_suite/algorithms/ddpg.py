"""Asynchronous DDPG (Lillicrap et al. 2015).

The actor, the critic, their targets and Adam's state live on the parameter servers. Each worker
has its own replay and noise. It either pushes a gradient at every update, or takes
`exchange_every` updates on its own copy and merges what they changed.

Departures from the paper: the actor's and the critic's gradients are taken at the same weights,
layer norm stands in for batch norm, and the defaults are today's. `experiment=ddpg_classic` has
the paper's.
"""

import math
from collections.abc import Generator, Iterator, Mapping

import numpy as np
import tensorflow as tf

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
from rl_suite.networks.deterministic import Actor, Critic
from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import DDPGSettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, Continuous, EnvSpec


class DDPG(Algorithm):
    def __init__(self, settings: DDPGSettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        bounds = spec.action["continuous"]
        assert isinstance(bounds, Continuous)
        self.settings, self.bounds = settings, bounds
        self.actor, self.critic = Actor(network, spec, bounds), Critic(network, spec, bounds)
        self.weights = {"actor": FlatWeights(self.actor), "critic": FlatWeights(self.critic)}
        self.networks = SharedWeights(
            self.weights, settings.optimizer, settings.tau, settings.aggregate
        )
        self.normalize = Normalization(
            spec, settings.normalize_observations, network.subtract_background
        )
        self._mu = Compiled(self.actor)

    def shared(self) -> SharedState:
        return {"agent": self.networks, **self.normalize.shared()}

    def role(self, name: str, context: Context) -> Role:
        return Worker(self, context)

    def load(self, shared: Mapping[str, Arrays]) -> None:
        self.weights["actor"].load(shared["agent"]["actor"])
        self.normalize.load(shared)

    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        shape = (len(first), len(self.bounds.low))
        noise = np.zeros(shape) if rng is None else rng.normal(0, self.settings.noise.sigma, shape)
        return {"continuous": self.perturbed(observation, noise)}, state

    def perturbed(self, observation: Arrays, noise: np.ndarray) -> np.ndarray:
        """mu(s) + noise, within the bounds. A noise of 1 is half of the range."""
        action = self._mu(self.normalize(observation)) + self.actor.radius * noise
        return action.clip(self.bounds.low, self.bounds.high).astype(np.float32)

    def gradients(self, values: Tensors, batch: Transitions) -> tuple[Tensors, Tensors]:
        """Each network's gradient on one batch, as a pure function of the shared values."""
        actor, critic = self.weights["actor"], self.weights["critic"]
        s_tm1, a_tm1, r_t, terminated_t, s_t = batch
        q_t = critic.call(values["critic.target"], s_t, actor.call(values["actor.target"], s_t))

        with tf.GradientTape() as tape:
            tape.watch(values["critic"])
            q_tm1 = critic.call(values["critic"], s_tm1, a_tm1)
            critic_loss = td_loss(q_tm1, r_t, terminated_t, q_t, self.settings.gamma)
        critic_gradient = tape.gradient(critic_loss, values["critic"])
        critic_gradient += self.settings.critic_weight_decay * values["critic"]

        with tf.GradientTape() as tape:
            tape.watch(values["actor"])
            mu = actor.call(values["actor"], s_tm1)
            actor_loss = -tf.reduce_mean(critic.call(values["critic"], s_tm1, mu))
        actor_gradient = tape.gradient(actor_loss, values["actor"])

        report = {"critic_loss": critic_loss, "actor_loss": actor_loss, "q": tf.reduce_mean(q_tm1)}
        return {"actor": actor_gradient, "critic": critic_gradient}, report


class Worker(Role):
    replay: Replay

    def __init__(self, agent: DDPG, context: Context) -> None:
        self.agent, self.context, self.settings = agent, context, agent.settings
        self.env = context.make_env()
        self.observation, self.first = self.env.start(), np.ones(self.env.num_envs, bool)
        self.action_shape = (self.env.num_envs, len(agent.bounds.low))
        self.noise = Noise(self.settings.noise, self.action_shape)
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
        rates = {"actor": settings.lr * scale, "critic": settings.critic_lr * scale}
        if settings.exchange_every == 1:
            weights = {key: values[key] for key in self.agent.networks.weight_keys}
            gradients, report = self.gradients(weights, self.sample(settings.batch_size))
            values = yield from context.push("agent", gradients, rates)
        else:
            batches = self.sample(settings.exchange_every, settings.batch_size)
            updated, report = self.local_updates(values, batches, rates)
            values = context.merge("agent", values, updated)
        return values, {**report, "lr": rates["actor"]}

    def sample(self, *shape: int) -> Transitions:
        batch, normalize = self.replay.sample(shape, self.context.rng), self.agent.normalize
        return batch._replace(
            observation=normalize(batch.observation),
            next_observation=normalize(batch.next_observation),
        )

    def state(self) -> Arrays:
        own = {"noise": self.noise.value, "updates_owed": np.array(self.updates_owed)}
        return own | nested(env=self.env.state(self.observation))

    def load(self, state: Arrays) -> None:
        self.updates_owed = float(state["updates_owed"])
        if observation := self.env.load(part_of(state, "env")):
            self.observation, self.first = observation, self.env.first
            self.noise.value = state["noise"]
