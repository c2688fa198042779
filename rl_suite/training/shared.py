"""The kinds of state that an algorithm can keep on the parameter servers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from rl_suite.data.moments import Moments
from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.optimizers import apply_gradient, slots_of
from rl_suite.networks.soap import Soap
from rl_suite.networks.torso import Tensors
from rl_suite.networks.whitening import WHITENING_STATE, Whitening
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.specs import Arrays, nested

UPDATES = "updates"
"""The key that counts the updates of shared weights."""

STALE = "stale"
"""The key that counts the gradients that a quorum dropped, for being of older weights."""

WHITENED = "whitened"
"""The key that counts the gradients that were whitened."""

ROUND = "round"
"""The key that counts the rounds that a learner has called."""


@dataclass(frozen=True)
class SharedWeights:
    """Networks that are updated together, with their optimiser's state and their targets.

    The values are flat vectors under `NETWORK`, `NETWORK.target` and `NETWORK.SLOT` for each of
    the optimiser's slots, and a count under `updates`.
    """

    networks: Mapping[str, FlatWeights]
    """The chief's copies give the initial weights."""
    optimizer: OptimizerSettings
    tau: float | None = None
    """How far each update moves a target towards its network. None keeps no targets."""
    quorum: int | Literal["all"] | None = None
    """Makes updates synchronous: each is the mean of at least this many gradients, all computed at
    the current weights. "all" is one for each trainer. None applies each gradient as it comes."""
    targets: Collection[str] | None = None
    """The networks that have targets, if `tau` is set. None is all of them."""
    periods: Mapping[str, int] = field(default_factory=dict)
    """Networks and targets that move only at every so many updates."""
    batch: int | None = None
    """Makes gradients count by their environments. With no quorum, an update is the mean of so
    many, whichever weights they were computed at, and nobody waits for it."""
    max_norm: float | None = None
    """Under a quorum or a batch: each network's mean gradient is shortened to this length."""
    whitening: float | None = None
    """Under a quorum, a batch or a learner: the power with which each update is whitened."""
    acting: Collection[str] | None = None
    """The networks that `Context.policy` returns. None is all of them."""
    in_rounds: bool = False
    """Whether it returns them as they were at the last `Context.call_round`. Those copies are
    under `NETWORK.acting`."""

    @property
    def is_averaged(self) -> bool:
        return bool(self.quorum or self.batch)

    def quorum_of(self, trainers: int) -> int:
        return trainers if self.quorum == "all" else self.quorum or 0

    @property
    def weight_keys(self) -> list[str]:
        """The networks and their targets: all that is needed to compute a gradient."""
        return [*self.networks, *(f"{network}.target" for network in self._targeted)]

    @property
    def current_keys(self) -> list[str]:
        """Those, and the count of updates that made them."""
        return [*self.weight_keys, UPDATES]

    @property
    def policy_keys(self) -> list[str]:
        """The networks that act, and the count of updates that made them."""
        return [*(self.acting or self.networks), UPDATES]

    @property
    def round_keys(self) -> list[str]:
        """What only `Context.call_round` changes."""
        return [*(f"{key}.acting" for key in self.policy_keys), ROUND] if self.in_rounds else []

    @property
    def whole_keys(self) -> list[str]:
        """The vectors that are not cut into shards."""
        whitening = (f"{network}.{key}" for network in self._whitenings for key in WHITENING_STATE)
        return [*whitening, *self._soap_state]

    def initial_values(self) -> Arrays:
        weights = {network: flat.read() for network, flat in self.networks.items()}
        counts = {
            UPDATES: True,
            STALE: self.quorum,
            WHITENED: self.whitening,
            ROUND: self.in_rounds,
        }
        values: Arrays = {key: np.zeros((), np.int64) for key, is_kept in counts.items() if is_kept}
        for network, vector in weights.items():
            values[network] = vector
            values |= {
                f"{network}.{slot}": np.zeros_like(vector) for slot in slots_of(self.optimizer)
            }
        for network, each in self._whitenings.items():
            values |= {f"{network}.{k}": np.zeros(each.state_size, "f") for k in WHITENING_STATE}
        values |= {key: array.copy() for key, array in self._soap_state.items()}
        values |= {f"{network}.target": weights[network].copy() for network in self._targeted}
        return values | {f"{k}.acting": values[k].copy() for k in self.policy_keys * self.in_rounds}

    def whitened(self, variables: Mapping[str, tf.Variable], gradients: Tensors) -> Tensors:
        """An update's whole gradients, as `update` is to get them."""
        if not self.whitening:
            return gradients
        count = tf.identity(variables[WHITENED].assign_add(1))
        return {
            name: each(gradients[name], count, *(variables[f"{name}.{k}"] for k in WHITENING_STATE))
            for name, each in self._whitenings.items()
        }

    def update(
        self, variables: Mapping[str, tf.Variable], gradients: Tensors, rates: Tensors
    ) -> tf.Operation:
        """One step of the optimiser for each network, and then of its target."""
        count = tf.identity(variables[UPDATES].assign_add(1))

        def descend(network: str, number: tf.Tensor) -> tf.Operation:
            rule = self._soaps[network].descend if self._soaps else apply_gradient
            own = variables[network], _slots(variables, network)
            return rule(self.optimizer, *own, gradients[network], rates[network], number)

        def move_target(network: str, _: tf.Tensor) -> tf.Operation:
            target = variables[f"{network}.target"]
            return target.assign_add(self.tau * (variables[network] - target), read_value=False)

        def when_due(key: str, move: Callable[[str, tf.Tensor], tf.Operation]) -> tf.Operation:
            network, period = key.partition(".")[0], self.periods.get(key, 1)
            if period == 1:
                return move(network, count)

            def moved() -> tf.Tensor:
                with tf.control_dependencies([move(network, count // period)]):
                    return tf.identity(count)

            return tf.cond(tf.equal(count % period, 0), moved, lambda: count)

        steps = [count]
        for network in self.networks:
            steps.append(when_due(network, descend))
            if network in self._targeted:
                with tf.control_dependencies(steps[-1:]):
                    steps.append(when_due(f"{network}.target", move_target))
        return tf.group(steps)

    def turn(self, variables: Mapping[str, tf.Variable]) -> tuple[()]:
        """The work that SOAP does only now and then."""
        for network, soap in self._soaps.items():
            soap.turn(_slots(variables, network))
        return ()

    @cached_property
    def _soaps(self) -> dict[str, Soap]:
        return {
            name: Soap([each.shape for each in flat.variables])
            for name, flat in self.networks.items()
            if self.optimizer.name == "soap"
        }

    @cached_property
    def _soap_state(self) -> Arrays:
        states = {network: soap.initial_state() for network, soap in self._soaps.items()}
        return {f"{network}.{k}": state[k] for network, state in states.items() for k in state}

    @property
    def _targeted(self) -> Collection[str]:
        return (self.targets or self.networks) if self.tau else ()

    @cached_property
    def _whitenings(self) -> dict[str, Whitening]:
        return {
            name: Whitening([each.shape for each in flat.variables], self.whitening)
            for name, flat in self.networks.items()
            if self.whitening
        }


def _slots(variables: Mapping[str, tf.Variable], network: str) -> dict[str, tf.Variable]:
    start = f"{network}."
    return {key.removeprefix(start): v for key, v in variables.items() if key.startswith(start)}


@dataclass(frozen=True)
class SharedMoments:
    """The running mean and variance of a vector over all workers, as the fields of `Moments`."""

    size: int
    inherited: bool = True
    """Whether they are part of the policy. Then `init_from` copies them."""

    def initial_values(self) -> Arrays:
        return Moments.empty(self.size)._asdict()


@dataclass(frozen=True)
class SharedPeaks:
    """The largest that each of a few numbers has been, over all workers."""

    size: int

    def initial_values(self) -> Arrays:
        return {"peaks": np.zeros(self.size)}


@dataclass(frozen=True)
class SharedQueue:
    """A bounded queue with one consumer. Checkpoints hold its totals, but not its items."""

    batch: int | None = None
    """How many items are taken at a time. None is one for each environment of the run."""
    batches: int | None = None
    """With more than so many of those, producers wait. None is one each, and at least five."""

    def capacity(self, producers: int, envs: int = 0) -> int:
        return (self.batch or envs) * (self.batches or max(producers, 5))

    def initial_values(self) -> Arrays:
        return {key: np.zeros((), np.int64) for key in ("put", "taken")}


@dataclass(frozen=True)
class SharedCounter:
    """A whole number that only rises, by which one role can tell the others that it is time."""

    def initial_values(self) -> Arrays:
        return {"count": np.zeros((), np.int64)}


@dataclass(frozen=True)
class SharedLayerState:
    """The weights that no gradient moves. They travel whenever their networks' others do."""

    variables: Mapping[str, keras.Variable]

    def initial_values(self) -> Arrays:
        """Or later ones: those that this process's layers have now."""
        return {key: variable.numpy().ravel() for key, variable in self.variables.items()}

    def load(self, values: Arrays) -> None:
        for key, array in values.items():
            self.variables[key].assign(array.reshape(self.variables[key].shape))


SharedPart: TypeAlias = (
    SharedWeights | SharedMoments | SharedPeaks | SharedQueue | SharedCounter | SharedLayerState
)
SharedState: TypeAlias = Mapping[str, SharedPart]


def layer_states(shared: SharedState) -> dict[str, SharedLayerState]:
    """Under `NAME.layers`, for each of the shared weights whose networks have any."""
    found = {
        f"{name}.layers": nested(**{key: each.state for key, each in part.networks.items()})
        for name, part in shared.items()
        if isinstance(part, SharedWeights)
    }
    return {name: SharedLayerState(variables) for name, variables in found.items() if variables}
