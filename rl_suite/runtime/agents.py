"""Builds the algorithm that a config names."""

import keras

from rl_suite.algorithms.base import Algorithm
from rl_suite.plugins.importing import locate
from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec


def build_algorithm(config: Config, spec: EnvSpec) -> Algorithm:
    """A new instance, whose initial weights follow from the run's seed."""
    algorithm_class = locate(config.algo.target, Algorithm)  # type: ignore[type-abstract]
    keras.utils.set_random_seed(config.seed)
    return algorithm_class(config.algo, config.network, spec)
