"""The kinds of state that an algorithm can keep on the parameter servers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import tensorflow as tf

from rl_suite.data.moments import Moments
from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.optimizers import apply_gradient, slot_decays
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.specs import Arrays

UPDATES = "updates"
"""The key that counts the updates of shared weights."""

STALE = "stale"
"""The key that counts the gradients that a quorum dropped, for being of older weights."""

OTHERS_SHARE = 1 / 3
"""How much of what other workers did to a network meanwhile survives a worker's merge.

Where a few local updates suffice to correct an error, every worker corrects it before it sees the
others' corrections. Added up whole, these overshoot and oscillate. With a share s the error
follows e' = s (e - e_before), which dies out for any number of workers if s < 1/2.
"""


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
    """With no quorum: an update follows every so many gradients, and is their mean, whichever
    weights they were computed at. Nobody waits for it."""
    max_norm: float | None = None
    """Under a quorum or a batch: each network's mean gradient is shortened to this length."""
    acting: Collection[str] | None = None
    """The networks that `Context.policy` returns. None is all of them."""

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

    def initial_values(self) -> Arrays:
        weights = {network: flat.read() for network, flat in self.networks.items()}
        values = {key: np.zeros((), np.int64) for key in [UPDATES] + [STALE] * bool(self.quorum)}
        for key in (*self.networks, *self._decays):
            vector = weights[key.partition(".")[0]]
            values[key] = vector.copy() if key in self.weight_keys else np.zeros_like(vector)
        return values

    def update(
        self, variables: Mapping[str, tf.Variable], gradients: Tensors, rates: Tensors
    ) -> tf.Operation:
        """One step of the optimiser for each network, and then of its target."""
        count = tf.identity(variables[UPDATES].assign_add(1))

        def descend(network: str, number: tf.Tensor) -> tf.Operation:
            slots = {key: variables[f"{network}.{key}"] for key in slot_decays(self.optimizer)}
            gradient, rate = gradients[network], rates[network]
            return apply_gradient(self.optimizer, variables[network], slots, gradient, rate, number)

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

    def contribution(self, before: Arrays, after: Arrays) -> Arrays:
        """What K local updates give the server: after - kept before, for each value.

        The server sets a value to kept value + contribution. That is the worker's own result,
        plus `kept` times whatever other workers changed meanwhile.
        """
        count = after[UPDATES] - before[UPDATES]
        added = {
            key: after[key] - kept * before[key] for key, kept in self._kept(int(count)).items()
        }
        for key in added:
            if key.endswith(".square"):  # rounding must not leave a negative under the root
                np.maximum(added[key], 0, out=added[key])
        return added | {UPDATES: np.asarray(count)}

    def merge(self, variables: Mapping[str, tf.Variable], added: Tensors) -> tf.Operation:
        """The server's side of `contribution`."""
        steps = [variables[UPDATES].assign_add(added[UPDATES], read_value=False)]
        for key, kept in self._kept(tf.cast(added[UPDATES], tf.float64)).items():
            merged = tf.cast(kept, tf.float32) * variables[key] + added[key]
            steps.append(variables[key].assign(merged, read_value=False))
        return tf.group(steps)

    def _kept(self, count: Any) -> dict[str, Any]:
        """Running averages decay as if the server had taken the `count` updates itself."""
        return dict.fromkeys(self.networks, OTHERS_SHARE) | {
            key: decay**count for key, decay in self._decays.items()
        }

    @property
    def _decays(self) -> dict[str, float]:
        """The share of each running average that one update retains, on average."""
        decays = {}
        for network in self.networks:
            for slot, decay in slot_decays(self.optimizer).items():
                decays[f"{network}.{slot}"] = decay ** (1 / self.periods.get(network, 1))
            if self.tau and network in self._targeted:
                key = f"{network}.target"
                decays[key] = (1 - self.tau) ** (1 / self.periods.get(key, 1))
        return decays

    @property
    def _targeted(self) -> Collection[str]:
        return (self.targets or self.networks) if self.tau else ()


@dataclass(frozen=True)
class SharedMoments:
    """The running mean and variance of a vector over all workers, as the fields of `Moments`."""

    size: int
    inherited: bool = True
    """Whether `init_from` copies them."""

    def initial_values(self) -> Arrays:
        return Moments.empty(self.size)._asdict()


@dataclass(frozen=True)
class SharedQueue:
    """A bounded queue with one consumer. Checkpoints hold its totals, but not its items."""

    batch: int | None = None
    """How many items are taken at a time. None is one for each environment of the run."""
    batches: int | None = None
    """How many of those it holds. None is one for each producer, and at least five."""

    def capacity(self, producers: int, envs: int = 0) -> int:
        return (self.batch or envs) * (self.batches or max(producers, 5))

    def initial_values(self) -> Arrays:
        return {key: np.zeros((), np.int64) for key in ("put", "taken")}


@dataclass(frozen=True)
class SharedCounter:
    """A whole number that only rises, by which one role can tell the others that it is time."""

    def initial_values(self) -> Arrays:
        return {"count": np.zeros((), np.int64)}


SharedState: TypeAlias = Mapping[str, SharedWeights | SharedMoments | SharedQueue | SharedCounter]
