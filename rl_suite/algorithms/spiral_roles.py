"""The loops of SPIRAL's actors, learner and discriminator."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from rl_suite import stopwatch
from rl_suite.algorithms.base import Context, Report, Role
from rl_suite.algorithms.shared import UPDATES
from rl_suite.data.rollout import stack
from rl_suite.envs.painting.actions import ACTION, CANVAS, TARGET
from rl_suite.envs.painting.pictures import animation_frames, grid_picture
from rl_suite.specs import VECTOR, Arrays

if TYPE_CHECKING:
    from rl_suite.algorithms.spiral import Spiral

BY_STEP = (CANVAS, VECTOR, "action", "log_prob", "reward")
"""The keys of an episode that have an entry for each step."""

SHOWN_PIXELS = 15 * 64 * 64
"""Of the canvases in one picture."""


def swap_time(episodes: Arrays) -> Arrays:
    """Between [T, N, ...], as networks take episodes, and [N, T, ...], as queues do."""
    return episodes | {key: episodes[key].swapaxes(0, 1) for key in BY_STEP}


class Actor(Role):
    """It paints at most a batch at a time, since more would only grow old in the queue."""

    def __init__(self, agent: "Spiral", context: Context) -> None:
        self.agent, self.context = agent, context
        size = agent.settings.batch_size if agent.settings.total_envs else None
        self._resting = deque((env, env.start()) for env in context.make_envs(size))
        self.env, self.observation = self._resting.popleft()

    def run(self) -> Iterator[Report | None]:
        agent, context = self.agent, self.context
        while True:
            values = context.weights("agent")
            agent.load({"agent": values})
            episodes = self.paint()
            self._resting.append((self.env, self.observation))
            self.env, self.observation = self._resting.popleft()
            targets = episodes[TARGET]
            if context.wants_pictures():
                self.show(episodes[CANVAS], targets)
            version = np.full(len(targets), values[UPDATES])
            yield from context.put("episodes", swap_time(episodes) | {"version": version})
            if agent.settings.reward == "gan":
                yield from context.put("canvases", {CANVAS: episodes[CANVAS][-1], TARGET: targets})
            yield {}

    def show(self, canvases: np.ndarray, targets: np.ndarray) -> None:
        count = max(SHOWN_PIXELS // targets.shape[1] ** 2, 1)
        aims = targets[:count] if self.agent.settings.conditional else None
        self.context.show("canvases", grid_picture(aims, canvases[-1, :count]))
        self.context.show("strokes", animation_frames(aims, canvases[:, :count]))

    @stopwatch.own.on("acting")
    def paint(self) -> Arrays:
        """One episode in each environment. They all end at the same step."""
        agent, env = self.agent, self.env
        first, state = np.ones(env.num_envs, bool), agent.initial_state(env.num_envs)
        start, steps = self.observation, list[Arrays]()
        while not (steps and first.all()):
            seen = self.observation
            action, log_prob, state = agent.decide(seen, first, state, self.context.rng)
            step = env.step({ACTION: action})
            after = step.last_observation[CANVAS]
            entries = (after, seen[VECTOR], action, log_prob, step.reward)
            steps.append(dict(zip(BY_STEP, entries, strict=True)))
            self.observation, first = step.observation, step.first
        episodes = stack(steps)
        canvases = np.concatenate([start[CANVAS][None], episodes[CANVAS]])
        return episodes | {CANVAS: canvases, TARGET: start[TARGET], "noise": state[:, agent.noise]}


class Learner(Role):
    def __init__(self, agent: "Spiral", context: Context) -> None:
        self.agent, self.context = agent, context

    def run(self) -> Iterator[Report | None]:
        agent, context, settings = self.agent, self.context, self.agent.settings
        values = context.weights("agent")
        while True:
            episodes, waiting = yield from context.take("episodes")
            agent.load({"agent": values})
            if settings.reward == "gan":
                agent.load({"discriminator": context.weights("discriminator")})
            left = 1 - context.progress
            lr = settings.lr * (left if settings.anneal_lr else 1)
            entropy_weight = settings.entropy * (left if settings.anneal_entropy else 1)
            lag = values[UPDATES] - episodes.pop("version").mean()
            gradient, report = agent.learn(swap_time(episodes), entropy_weight)
            values = yield from context.push("agent", {"painter": gradient}, {"painter": lr})
            yield {**report, "lr": lr, "policy_lag": lag, "queue_depth": waiting}


class DiscriminatorLearner(Role):
    """Each new batch of canvases joins a replay of the last few, and pays for some updates."""

    def __init__(self, agent: "Spiral", context: Context) -> None:
        self.agent, self.context, self.settings = agent, context, agent.settings.discriminator
        self.batches: deque[Arrays] = deque(maxlen=self.settings.replay_batches)

    def run(self) -> Iterator[Report | None]:
        agent, context, rng = self.agent, self.context, self.context.rng
        values = context.weights("discriminator")
        while True:
            batch, waiting = yield from context.take("canvases")
            self.batches.append(batch)
            size = len(batch[CANVAS])
            for _ in range(self.settings.updates):
                agent.load({"discriminator": values})
                drawn = enumerate(rng.integers(len(self.batches), size=size))
                pairs = stack([{k: v[i] for k, v in self.batches[age].items()} for i, age in drawn])
                mix = rng.random(size, np.float32)
                gradient, report = agent.critic_gradient(pairs[CANVAS], pairs[TARGET], mix)
                rate = {"critic": self.settings.lr}
                values = yield from context.push("discriminator", {"critic": gradient}, rate)
                yield {**report, "canvas_queue_depth": waiting}

    def state(self) -> Arrays:
        return stack(self.batches) if self.batches else {}

    def load(self, state: Arrays) -> None:
        batches = zip(*state.values(), strict=True)
        self.batches.extend(dict(zip(state, batch, strict=True)) for batch in batches)


ROLES: dict[str, Callable[["Spiral", Context], Role]] = {
    "actor": Actor,
    "learner": Learner,
    "discriminator": DiscriminatorLearner,
}
