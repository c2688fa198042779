"""SPIRAL (Ganin et al. 2018): a painter that is paid by a discriminator, or by pixel distance.

Actors put whole episodes on one queue and finished canvases on another. The learner takes
batches of episodes and corrects for their age with V-trace. The discriminator is a WGAN-GP
critic.

Departures from the paper: by default each stroke earns its own gain in score, where the paper pays
only for the last; advantages are normalised; and each head's entropy counts as a share of its
largest, so that a choice of two is not drowned out by a choice of a thousand. The default painter
has heads that learn sooner on a CPU: see `networks/pointer.py` and `networks/styles.py`.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm, Context, Report, Role
from rl_suite.algorithms.shared import SharedQueue, SharedState, SharedWeights
from rl_suite.data.rollout import stack
from rl_suite.envs.painting.actions import ACTION, CANVAS, TARGET
from rl_suite.envs.painting.pictures import animation_frames, grid_picture
from rl_suite.losses.actor_critic import entropy_loss, policy_gradient_loss, value_loss
from rl_suite.losses.adversarial import gradient_penalty
from rl_suite.losses.vtrace import vtrace
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.discriminator import Discriminator, signed
from rl_suite.networks.distributions import Categorical, FunctionCall
from rl_suite.networks.flat import FlatWeights, clip_norm
from rl_suite.networks.painter import NO_CHOICE, Painter
from rl_suite.networks.parts import side_by_side
from rl_suite.networks.pointer import Pointer, sample_point
from rl_suite.networks.torso import Tensors
from rl_suite.runs import stopwatch
from rl_suite.schemas.algos import SpiralSettings
from rl_suite.schemas.networks import PainterSettings
from rl_suite.specs import VECTOR, Arrays, EnvSpec
from rl_suite.training import feeding

BY_STEP = (CANVAS, VECTOR, "action", "log_prob", "reward")
"""The keys of an episode that have an entry for each step."""

SHOWN_PIXELS = 15 * 64 * 64
"""Of the canvases in one picture."""

LEAST_ERROR = 1e-4
"""As a share of a blank canvas's. A perfect copy would otherwise earn without limit."""


class Spiral(Algorithm):
    """Its recurrent state is the LSTM's, then the episode's noise, and then the last action."""

    def __init__(self, settings: SpiralSettings, network: PainterSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.settings = settings
        self.painter = Painter(network, spec, settings.conditional)
        self.weights = {"agent": FlatWeights(self.painter)}
        if settings.reward == "gan":
            side, _, channels = spec.observation[CANVAS].shape
            self.blur = max(side // (network.discriminator_pixels or side), 1)
            shape = (side // self.blur, side // self.blur, channels)
            self.critic = Discriminator(
                network.discriminator, shape, settings.conditional, network.discriminator_dense
            )
            self.weights["discriminator"] = FlatWeights(self.critic)
        self.noise = slice(2 * network.lstm, 2 * network.lstm + self.painter.noise_size)
        self._decide = Compiled(self._forward)
        self._scores = Compiled(self._score_canvases)

    def shared(self) -> SharedState:
        settings = self.settings
        queue = SharedQueue(settings.batch_size, settings.queue_batches)
        agent = SharedWeights({"painter": self.weights["agent"]}, settings.optimizer)
        if settings.reward != "gan":
            return {"agent": agent, "episodes": queue}
        critic = {"critic": self.weights["discriminator"]}
        judge = SharedWeights(critic, settings.discriminator.optimizer)
        return {"agent": agent, "episodes": queue, "discriminator": judge, "canvases": queue}

    def role(self, name: str, context: Context) -> Role:
        return ROLES[name](self, context)

    def load(self, shared: Mapping[str, Arrays]) -> None:
        for name, network in (("agent", "painter"), ("discriminator", "critic")):
            if name in shared:
                self.weights[name].load(shared[name][network])

    def initial_state(self, num_envs: int) -> np.ndarray:
        return np.zeros((num_envs, self.noise.stop + len(self.painter.heads)), np.float32)

    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        action, _, state = self.decide(observation, first, state, rng)
        return dict.fromkeys(self.spec.action, action), state

    def act_in_graph(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Tensors, tf.Tensor]:
        sizes = [self.noise.start, self.painter.noise_size, len(self.painter.heads)]
        memory, noise, previous = tf.split(state, sizes, axis=1)
        fresh = 0 * noise if seed is None else tf.random.stateless_normal(noise.shape, seed - 1)
        noise = tf.where(first[:, None], fresh, noise)
        previous = tf.where(first[:, None], NO_CHOICE, tf.cast(previous, tf.int32))
        action, _, memory = self._forward(observation, previous, noise, memory, seed)
        state = tf.concat([memory, noise, tf.cast(action, tf.float32)], axis=1)
        return dict.fromkeys(self.spec.action, action), state

    def decide(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The actions, their log-probabilities and the next state."""
        memory, noise, previous = np.split(state, [self.noise.start, self.noise.stop], axis=1)
        fresh = rng.standard_normal(noise.shape, np.float32) if rng else 0 * noise
        noise = np.where(first[:, None], fresh, noise)
        previous = np.where(first[:, None], NO_CHOICE, previous).astype(np.int32)
        seed = None if rng is None else rng.integers(2**62, size=2)
        action, log_prob, memory = self._decide(observation, previous, noise, memory, seed)
        return action, log_prob, np.concatenate([memory, noise, action], axis=1, dtype=np.float32)

    def rewards(self, episodes: Arrays) -> np.ndarray:
        """[T, N]. An episode has T + 1 canvases, and one target."""
        settings, canvases = self.settings, episodes[CANVAS]
        gains = episodes["reward"]
        if settings.reward == "gan":
            gains = np.diff(self._scores(canvases, episodes[TARGET]), axis=0)
        elif settings.reward == "relative":
            gains = relative_gains(gains)
        if not settings.each_stroke:
            gains = np.concatenate([0 * gains[1:], gains.sum(axis=0, keepdims=True)])
        marked = (canvases[1:] != canvases[:-1]).any(axis=(2, 3, 4))
        starts = np.diff(marked, axis=0, prepend=False) & marked
        rewards = gains - np.float32(settings.stroke_penalty) * starts
        rewards[-1] -= settings.blank_penalty * (canvases[-1] == canvases[0]).all(axis=(1, 2, 3))
        return rewards

    def replay(self, episodes: Tensors) -> tuple[FunctionCall, tf.Tensor, tf.Tensor]:
        """The present policy on the episodes' T x N steps, their actions, and [T, N] values."""
        actions = episodes["action"]
        steps, count, entries = actions.shape
        observation = {
            CANVAS: episodes[CANVAS][:-1],
            TARGET: tf.tile(episodes[TARGET][None], [steps, 1, 1, 1, 1]),
            VECTOR: episodes[VECTOR],
        }
        previous = tf.concat([tf.fill([1, count, entries], NO_CHOICE), actions[:-1]], axis=0)
        memory = tf.zeros([count, self.noise.start])
        situation, value, _ = self.painter.unroll(observation, previous, episodes["noise"], memory)
        taken = tf.reshape(actions, [steps * count, entries])
        return *self.painter.choose(situation, lambda index, _: taken[:, index]), value

    def _forward(
        self,
        observation: Tensors,
        previous: tf.Tensor,
        noise: tf.Tensor,
        memory: tf.Tensor,
        seed: tf.Tensor | None,
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        def pick(index: int, logits: tf.Tensor) -> tf.Tensor:
            head = self.painter.heads[index]
            if seed is not None and isinstance(head, Pointer) and head.aim:
                return sample_point(logits, self.painter.grid, seed + index)
            choice = Categorical(logits, (logits.shape[-1],))
            return (choice.mode() if seed is None else choice.sample(seed + index))[:, 0]

        step = {name: part[None] for name, part in observation.items()}
        situation, _, memory = self.painter.unroll(step, previous[None], noise, memory)
        policy, action = self.painter.choose(situation, pick)
        return action, policy.log_prob(action), memory

    def gradients(
        self, _: Tensors, batch: tuple[Tensors, tf.Tensor, tf.Tensor]
    ) -> tuple[Tensors, Tensors]:
        """The painter's, of episodes with their `rewards` and the entropy's weight.

        An episode's arrays are [T, N, ...], or [N, ...] if it has just one.
        """
        settings, (episodes, reward, entropy_weight) = self.settings, batch
        by_step = {key: each if key in BY_STEP else each[None] for key, each in episodes.items()}
        with tf.GradientTape() as tape:
            log_prob, value, shares, entropy = side_by_side(self._assess, by_step, axis=1)
            log_rho = log_prob - episodes["log_prob"]
            next_value = tf.concat([value[1:], tf.zeros_like(value[:1])], axis=0)
            discount = tf.fill(value.shape, settings.gamma)
            target, advantage = vtrace(value, reward, next_value, discount, log_rho)
            if settings.center_advantages:
                advantage = centred(advantage, log_rho)
            advantage /= tf.sqrt(tf.reduce_mean(advantage**2)) + 1e-3

            actor, figures = self.policy_loss(log_prob, episodes | {"advantage": advantage})
            critic = value_loss(value, target)
            spread = entropy_loss(shares)
            loss = actor + settings.value_weight * critic + entropy_weight * spread
            if styles := self.painter.styles:
                loss += styles.loss(episodes["noise"][:, -styles.count :], tf.reduce_sum(reward, 0))
        gradient = self.weights["agent"].gradient(tape, loss)
        gradient, norm = clip_norm(gradient, settings.max_grad_norm)
        return {"painter": gradient}, {
            **figures,
            "policy_loss": actor,
            "value_loss": critic,
            "entropy": tf.reduce_mean(entropy),
            "reward": tf.reduce_mean(tf.reduce_sum(reward, axis=0)),
            "importance": tf.reduce_mean(tf.exp(tf.minimum(log_rho, 0))),
            "grad_norm": norm,
        }

    def policy_loss(self, log_prob: tf.Tensor, batch: Tensors) -> tuple[tf.Tensor, Tensors]:
        """From the strokes' log-probabilities, and episodes with their `advantage`."""
        return policy_gradient_loss(log_prob, batch["advantage"]), {}

    def _assess(self, by_step: Tensors) -> list[tf.Tensor]:
        """[T, N]: log-probabilities, values, the heads' entropies as shares, and as they are."""
        episodes = {key: each if key in BY_STEP else each[0] for key, each in by_step.items()}
        policy, action, value = self.replay(episodes)
        sizes = zip(policy.choices, policy.spec.sizes, strict=True)
        shares = [choice.entropy() / math.log(max(size, 2)) for choice, size in sizes]
        found = (policy.log_prob(action), value, policy.sum_used(shares, action))
        return [tf.reshape(each, value.shape) for each in (*found, policy.entropy(action))]

    def _score_canvases(self, canvases: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Scaled so that a critic of slope 1 measures a root mean square over the pixels."""
        steps, count, *shape = canvases.shape
        seen = signed(tf.reshape(canvases, [-1, *shape]), self.blur)
        scores = self.critic(seen, tf.tile(signed(targets, self.blur), [steps, 1, 1, 1]))
        return tf.reshape(scores, [steps, count]) / math.prod(seen.shape[1:]) ** 0.5

    def critic_gradients(self, _: Tensors, batch: tuple[tf.Tensor, ...]) -> tuple[Tensors, Tensors]:
        canvases, targets, mix = batch
        fake, real = signed(canvases, self.blur), signed(targets, self.blur)
        with tf.GradientTape() as tape:
            distance = tf.reduce_mean(self.critic(real, real) - self.critic(fake, real))
            penalty = gradient_penalty(lambda each: self.critic(each, real), real, fake, mix)
            loss = self.settings.discriminator.penalty * penalty - distance
        gradient = self.weights["discriminator"].gradient(tape, loss)
        return {"critic": gradient}, {"wasserstein_distance": distance, "gradient_penalty": penalty}


def relative_gains(gains: np.ndarray) -> np.ndarray:
    """From [T, N] falls in an error that starts at 1: the fall in its log, squashed beyond 1%.

    The first strokes take away a thousand times as much error as the last, and would drown them.
    """
    left = np.maximum(1 - np.cumsum(gains, axis=0), 0) + LEAST_ERROR
    falls = -np.diff(np.log(left), axis=0, prepend=np.log1p(np.float32(LEAST_ERROR)))
    return np.arcsinh(100 * falls) / 10


def centred(advantage: tf.Tensor, log_rho: tf.Tensor) -> tf.Tensor:
    """[T, N] with a mean of 0 at each step, unless N is 1.

    The value lags behind a moving discriminator. An offset that it leaves, times the gradient of
    an older policy's strokes, would push the painter on the way that it has just come. The offset
    is weighed by importance, as V-trace's advantages are, so an outgrown stroke keeps its 0.
    """
    if advantage.shape[1] > 1:
        rho = tf.stop_gradient(tf.exp(tf.minimum(log_rho, 0)))
        advantage -= rho * (tf.reduce_sum(advantage, 1) / (tf.reduce_sum(rho, 1) + 1e-8))[:, None]
    return advantage


def swap_time(episodes: Arrays) -> Arrays:
    """Between [T, N, ...], as networks take episodes, and [N, T, ...], as queues do."""
    return episodes | {key: episodes[key].swapaxes(0, 1) for key in BY_STEP}


class Actor(feeding.Actor):
    """It paints at most a batch at a time, since more would only grow old in the queue."""

    agent: Spiral

    def __init__(self, agent: Spiral, context: Context) -> None:
        super().__init__(agent, context)
        envs = context.make_envs(agent.settings.batch_size)
        self._resting = deque((env, env.start()) for env in envs)

    def rows(self, experience: Arrays) -> dict[str, Arrays]:
        rows = {Learner.queue: swap_time(experience)}
        if self.agent.settings.reward == "gan":
            rows["canvases"] = {CANVAS: experience[CANVAS][-1], TARGET: experience[TARGET]}
        return rows

    def finish(self, experience: Arrays) -> None:
        if not self.context.wants_pictures():
            return
        canvases, targets = experience[CANVAS], experience[TARGET]
        count = max(SHOWN_PIXELS // targets.shape[1] ** 2, 1)
        aims = targets[:count] if self.agent.settings.conditional else None
        self.context.show("canvases", grid_picture(aims, canvases[-1, :count]))
        self.context.show("strokes", animation_frames(aims, canvases[:, :count]))

    @stopwatch.own.on("acting")
    def collect(self) -> Arrays:
        """One episode in each environment. They all end at the same step."""
        agent, (env, start) = self.agent, self._resting.popleft()
        first, state = np.ones(env.num_envs, bool), agent.initial_state(env.num_envs)
        seen, steps = start, list[Arrays]()
        while not (steps and first.all()):
            action, log_prob, state = agent.decide(seen, first, state, self.context.rng)
            step = env.step({ACTION: action})
            after = step.last_observation[CANVAS]
            entries = (after, seen[VECTOR], action, log_prob, step.reward)
            steps.append(dict(zip(BY_STEP, entries, strict=True)))
            seen, first = step.observation, step.first
        self._resting.append((env, seen))
        episodes = stack(steps)
        canvases = np.concatenate([start[CANVAS][None], episodes[CANVAS]])
        return episodes | {CANVAS: canvases, TARGET: start[TARGET], "noise": state[:, agent.noise]}


class Learner(feeding.Learner):
    agent: Spiral
    queue = "episodes"

    def learn(self, batch: Arrays, progress: float) -> Iterator[Report]:
        agent, settings = self.agent, self.agent.settings
        if settings.reward == "gan":
            agent.load({"discriminator": self.context.weights("discriminator")})
        lr, entropy_weight = settings.annealed(progress)
        episodes = swap_time(batch)
        given = episodes, agent.rewards(episodes), np.float32(entropy_weight)
        report = self.optimizer.step(agent.gradients, given, {"painter": lr})
        yield {**report, "lr": lr, "policy_lag": self.lag}


class DiscriminatorLearner(feeding.Learner):
    """Each new batch of canvases joins a replay of the last few, and pays for some updates."""

    agent: Spiral
    queue, trains = "canvases", "discriminator"

    def __init__(self, agent: Spiral, context: Context) -> None:
        super().__init__(agent, context)
        self.settings = agent.settings.discriminator
        self.batches: deque[Arrays] = deque(maxlen=self.settings.replay_batches)

    def learn(self, batch: Arrays, progress: float) -> Iterator[Report]:
        rng, size = self.context.rng, len(batch[CANVAS])
        self.measured = {"canvas_queue_depth": self.measured["queue_depth"]}
        self.batches.append(batch)
        for _ in range(self.settings.updates):
            drawn = enumerate(rng.integers(len(self.batches), size=size))
            pairs = stack([{k: v[i] for k, v in self.batches[age].items()} for i, age in drawn])
            given = pairs[CANVAS], pairs[TARGET], rng.random(size, np.float32)
            rates = {"critic": self.settings.lr}
            yield self.optimizer.step(self.agent.critic_gradients, given, rates)

    def state(self) -> Arrays:
        return stack(self.batches) if self.batches else {}

    def load(self, state: Arrays) -> None:
        batches = zip(*state.values(), strict=True)
        self.batches.extend(dict(zip(state, batch, strict=True)) for batch in batches)


ROLES: dict[str, Callable[[Spiral, Context], Role]] = {
    "actor": Actor,
    "learner": Learner,
    "discriminator": DiscriminatorLearner,
}
