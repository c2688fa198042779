"""TD-Leaf(lambda) (Baxter et al. 1999; Lai 2015), with synchronous updates.

A worker plays against itself, searching with a compiled copy of the value network. With v_t the
value of the leaf of the best line at ply t, for the first player:

    delta_t = v_(t+1) - v_t      e_t = lambda e_(t-1) + grad v_t      gradient = -sum delta_t e_t

A leaf where the game is over has its true value and no gradient. At depth 0 the leaves are the
game's own positions, which is plain TD(lambda).

Departures from the papers: a worker plays a batch of games, and a trace starts where its game's
last one ended. A random move starts a new trace, at the leaf of its own line, as in Watkins's
Q(lambda). Otherwise a move that the network undervalues would never be corrected. With a
replay, each update also moves leaves of earlier games towards their lambda-returns, since the plies
of a few games are too much alike to give a steady gradient.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm, Context, Role
from rl_suite.algorithms.shared import SharedState, SharedWeights
from rl_suite.data.leaves import LeafReplay
from rl_suite.games.search.searcher import Found, Searcher
from rl_suite.games.self_play import SelfPlay, game_of
from rl_suite.networks.board import BoardValue
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import FlatWeights
from rl_suite.runs import stopwatch
from rl_suite.schemas.algos import TDLeafSettings
from rl_suite.schemas.networks import BoardSettings
from rl_suite.specs import Arrays, EnvSpec, nested, part_of
from rl_suite.training import pushing
from rl_suite.training.scoresheets import Plies, Scoresheets

TABLE_ENTRIES = 1 << 12
"""Training searches are shallow, and a small table stays in the processor's cache."""


class TDLeaf(Algorithm):
    def __init__(self, settings: TDLeafSettings, network: BoardSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.settings = settings
        game = game_of(spec)
        self.model = BoardValue(network, game)
        self.weights = FlatWeights(self.model)
        self.searcher = Searcher(game, network, TABLE_ENTRIES, settings.selective)
        self.searcher.load(self.weights.read())
        self._gradient = Compiled(self._backward)

    def shared(self) -> SharedState:
        settings = self.settings
        quorum, batch = settings.aggregate, None if settings.aggregate else settings.total_envs
        networks = {"value": self.weights}
        return {"agent": SharedWeights(networks, settings.optimizer, quorum=quorum, batch=batch)}

    def role(self, name: str, context: Context) -> Role:
        return Worker(self, context)

    def load(self, shared: Mapping[str, Arrays]) -> None:
        self.weights.load(shared["agent"]["value"])
        self.searcher.load(shared["agent"]["value"])

    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        return {"move": self.search(observation, rng).move[:, None]}, state

    def search(
        self, observation: Arrays, rng: np.random.Generator | None, only: np.ndarray | None = None
    ) -> Found:
        depth, quiescence = self.settings.depth, self.settings.quiescence
        positions, histories = observation["position"], observation["history"]
        return self.searcher.search(positions, depth, quiescence, histories, rng, only)

    def learn(
        self, plies: Plies, replayed: tuple[np.ndarray, np.ndarray] | None = None
    ) -> tuple[Arrays, dict[str, float]]:
        """The mean gradient of N traces, from arrays of [T, N, ...].

        Args:
            replayed: earlier leaves and their targets. Each adds half its squared error over N.
        """
        errors = plies.errors(self.settings.td_lambda)
        leaves = plies.leaf.reshape(errors.size, -1)
        earlier, targets = replayed or (leaves[:0], np.zeros(0, np.float32))
        leaves, weights = np.concatenate([leaves, earlier]), np.where(plies.is_over, 0, errors)
        gradient, loss = self._gradient(leaves, self.model.summarize(leaves), weights, targets)
        return {"value": gradient}, {
            "td_error": np.abs(errors).mean(),
            "value": plies.value.mean(),
            "value_size": np.abs(plies.value).mean(),
            "grad_norm": float(np.linalg.norm(gradient)),
        } | ({"replay_loss": loss} if replayed else {})

    def _backward(
        self, leaves: tf.Tensor, summaries: tf.Tensor, errors: tf.Tensor, targets: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """One pass serves both kinds of leaf, since a small batch costs as much as its weights."""
        with tf.GradientTape() as tape:
            new, earlier = tf.split(self.model(leaves, summaries), [-1, targets.shape[0]])
            loss = tf.nn.l2_loss(targets - earlier) - tf.reduce_sum(tf.reshape(errors, [-1]) * new)
            loss /= errors.shape[1]
        return self.weights.gradient(tape, loss), tf.reduce_mean((targets - earlier) ** 2)


class Worker(pushing.Worker):
    agent: TDLeaf
    replay: LeafReplay | None = None

    def __init__(self, agent: TDLeaf, context: Context) -> None:
        super().__init__(agent, context)
        env, settings = context.make_env(), agent.settings
        assert isinstance(env, SelfPlay)
        self.env, self.observation = env, env.start()
        self.sheets = Scoresheets(settings.td_lambda, settings.result_weight)
        if settings.replay_ratio:
            capacity = math.ceil(settings.replay_size / context.peers)
            self.replay = LeafReplay(capacity, len(env.game.start))

    def collect(self) -> Plies:
        self.env.progress = self.context.progress
        self.agent.searcher.allow()
        played = [self.play() for _ in range(self.agent.settings.unroll)]
        return Plies(*map(np.stack, zip(*played, strict=True)))

    def gradients(self, experience: Plies, progress: float) -> Iterator[pushing.Gradient]:
        agent, games = self.agent, self.env.num_envs
        gradients, report = agent.learn(experience, self.remember_and_draw(experience))
        lr = agent.settings.lr * agent.settings.lr_share(progress)
        report |= {"lr": lr, "nodes_per_ply": agent.searcher.evaluated / experience.value.size}
        yield pushing.Gradient(gradients, {"value": lr}, report, games)

    def remember_and_draw(self, plies: Plies) -> tuple[np.ndarray, np.ndarray] | None:
        """Nothing is drawn until there is enough, or the first games would be learned by heart."""
        if self.replay is None:
            return None
        self.replay.add(*self.sheets.add(plies))
        count = math.ceil(self.agent.settings.replay_ratio * plies.value.size)
        is_ready = len(self.replay) >= min(count, self.replay.capacity)
        return self.replay.sample(count, self.context.rng) if is_ready else None

    @stopwatch.own.on("acting")
    def play(self) -> Plies:
        """One ply of each game."""
        agent, rng = self.agent, self.context.rng
        found = agent.search(self.observation, rng)
        best_move, best_value = found.move.copy(), found.value.copy()
        explorers = np.flatnonzero(rng.random(len(best_move)) < agent.settings.epsilon)
        if len(explorers):
            theirs = {key: part[explorers] for key, part in self.observation.items()}
            instead = agent.search(
                theirs, rng, self.env.tables.random_moves(explorers, rng)[:, None]
            )
            for whole, part in zip(found, instead, strict=True):
                whole[explorers] = part
        step = self.env.step({"move": found.move[:, None]})
        self.observation = step.observation
        outcome = (step.reward, step.terminated, step.truncated, found.move != best_move)
        return Plies(found.leaf, found.is_over, found.value, best_value, *outcome)

    def state(self) -> Arrays:
        return self.env.state(self.observation) | nested(sheets=self.sheets.state())

    def load(self, state: Arrays) -> None:
        if observation := self.env.load(state):
            self.observation = observation
            self.sheets.load(part_of(state, "sheets"))
