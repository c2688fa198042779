"""Builds the algorithm that a config names, and gives it a checkpoint's weights if they fit."""

from itertools import zip_longest

import keras

from rl_suite.algorithms.base import Algorithm
from rl_suite.errors import Refusal
from rl_suite.networks.flat import FlatWeights
from rl_suite.plugins.importing import locate
from rl_suite.runs.checkpoints import Checkpoint
from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec
from rl_suite.training.shared import SharedState, SharedWeights, layer_states


def build_algorithm(config: Config, spec: EnvSpec) -> Algorithm:
    """A new instance, whose initial weights follow from the run's seed."""
    algorithm_class = locate(config.algo.target, Algorithm)  # type: ignore[type-abstract]
    keras.utils.set_random_seed(config.seed)
    return algorithm_class(config.algo, config.network, spec)


def restore(algorithm: Algorithm, checkpoint: Checkpoint, source: str) -> None:
    """`source` names the checkpoint's run in a refusal."""
    shared = algorithm.shared()
    require_same_weights(shared, checkpoint, source)
    for name, part in layer_states(shared).items():
        part.load(checkpoint.shared.get(name, {}))
    algorithm.load_all(checkpoint.shared)


def networks_of(shared: SharedState) -> dict[str, FlatWeights]:
    """By the key of their vector in a checkpoint."""
    return {
        f"{name}/{key}": weights
        for name, part in shared.items()
        if isinstance(part, SharedWeights)
        for key, weights in part.networks.items()
    }


def layout_of(shared: SharedState) -> dict[str, list[str]]:
    return {key: weights.layout for key, weights in networks_of(shared).items()}


def require_same_weights(shared: SharedState, checkpoint: Checkpoint, source: str) -> None:
    """A network that the checkpoint lacks is no mismatch."""
    for key, weights in networks_of(shared).items():
        name, _, network = key.partition("/")
        if (vector := checkpoint.shared.get(name, {}).get(network)) is None:
            continue
        pairs = zip_longest(checkpoint.header.weights.get(key, weights.layout), weights.layout)
        sizes = [(f"{vector.size:,} weights", f"{weights.size:,}")] * (vector.size != weights.size)
        for then, now in [*pairs, *sizes]:
            if then != now:
                raise Refusal(
                    f"The weights of {source} do not fit the network as it is defined now. Its "
                    f"{network} has {then or 'no more'} where there is now {now or 'no more'}. "
                    "Put the network's code back as it was, or start a new run."
                )
