"""The kinds of state that an algorithm can keep on the parameter servers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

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
    quorum: int | None = None
    """Makes updates synchronous: each is the mean of at least this many gradients, all computed at
    the current weights. None applies each gradient as it comes."""

    @property
    def weight_keys(self) -> list[str]:
        """The networks and their targets: all that is needed to compute a gradient."""
        targets = [f"{network}.target" for network in self.networks if self.tau]
        return [*self.networks, *targets]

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
        steps = [count]
        for network in self.networks:
            weights = variables[network]
            slots = {key: variables[f"{network}.{key}"] for key in slot_decays(self.optimizer)}
            step = apply_gradient(
                self.optimizer, weights, slots, gradients[network], rates[network], count
            )
            if self.tau:
                target = variables[f"{network}.target"]
                with tf.control_dependencies([step]):
                    step = target.assign_add(self.tau * (weights - target), read_value=False)
            steps.append(step)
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
        """The share of each running average that one update retains."""
        each = slot_decays(self.optimizer) | ({"target": 1 - self.tau} if self.tau else {})
        return {f"{net}.{key}": decay for net in self.networks for key, decay in each.items()}


@dataclass(frozen=True)
class SharedMoments:
    """The running mean and variance of a vector over all workers, as the fields of `Moments`."""

    size: int

    def initial_values(self) -> Arrays:
        return Moments.empty(self.size)._asdict()


@dataclass(frozen=True)
class SharedQueue:
    """A bounded queue with one consumer. Checkpoints hold its totals, but not its items."""

    batch: int
    """How many items are taken at a time."""
    batches: int | None = None
    """How many of those it holds. None is one for each producer, and at least five."""

    def capacity(self, producers: int) -> int:
        return self.batch * (self.batches or max(producers, 5))

    def initial_values(self) -> Arrays:
        return {key: np.zeros((), np.int64) for key in ("put", "taken")}


SharedState: TypeAlias = Mapping[str, SharedWeights | SharedMoments | SharedQueue]
