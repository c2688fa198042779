"""The kinds of state that an algorithm can keep on the parameter servers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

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

    @property
    def weight_keys(self) -> list[str]:
        """The networks and their targets: all that is needed to compute a gradient."""
        targets = [f"{network}.target" for network in self.networks if self.tau]
        return [*self.networks, *targets]

    @property
    def decays(self) -> dict[str, float]:
        """The share of each vector that an update retains, before it adds something new."""
        each = slot_decays(self.optimizer) | ({"target": 1 - self.tau} if self.tau else {})
        return dict.fromkeys(self.networks, 1.0) | {
            f"{network}.{key}": decay for network in self.networks for key, decay in each.items()
        }

    def initial_values(self) -> Arrays:
        weights = {network: flat.read() for network, flat in self.networks.items()}
        values = {UPDATES: np.zeros((), np.int64)}
        for key in self.decays:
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

    def contribution(self, before: Arrays, after: Arrays, workers: int) -> Arrays:
        """What K local updates added to each value, apart from its decay: after - d^K before.

        The server decays its own value K times and adds this, as if it had taken the updates
        itself. Plain differences would decay a running average once for every worker.

        Only a share of each network's change counts. Where K updates suffice to correct an
        error, every worker corrects it before seeing the others' correction; with W - 1 merges
        in between, that oscillates unless the share is below about pi / (2W - 1).
        """
        count = after[UPDATES] - before[UPDATES]
        added = {key: after[key] - d ** int(count) * before[key] for key, d in self.decays.items()}
        for key in added:
            if key in self.networks:
                added[key] *= min(1, 1.5 / workers)
            elif key.endswith(".square"):  # rounding must not leave a negative under the root
                np.maximum(added[key], 0, out=added[key])
        return added | {UPDATES: np.asarray(count)}

    def merge(self, variables: Mapping[str, tf.Variable], added: Tensors) -> tf.Operation:
        """The server's side of `contribution`."""
        count = tf.cast(added[UPDATES], tf.float64)
        steps = [variables[UPDATES].assign_add(added[UPDATES], read_value=False)]
        for key, decay in self.decays.items():
            kept = tf.cast(tf.constant(decay, tf.float64) ** count, tf.float32) * variables[key]
            steps.append(variables[key].assign(kept + added[key], read_value=False))
        return tf.group(steps)


@dataclass(frozen=True)
class SharedMoments:
    """The running mean and variance of a vector over all workers, as the fields of `Moments`."""

    size: int

    def initial_values(self) -> Arrays:
        return Moments.empty(self.size)._asdict()


SharedState: TypeAlias = Mapping[str, SharedWeights | SharedMoments]
