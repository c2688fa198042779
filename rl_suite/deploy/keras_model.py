"""An agent's trained networks as one Keras model."""

from typing import Any

import keras
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm
from rl_suite.errors import Refusal
from rl_suite.networks.torso import Tensors
from rl_suite.specs import MASK
from rl_suite.training.shared import SharedWeights


class AgentModel(keras.Model):
    """Its layers are the very networks that the policy acts with, each also an attribute.

    Args:
        reward_scale: the environment's, which is taken off values again.
    """

    def __init__(self, algorithm: Algorithm, reward_scale: float = 1) -> None:
        super().__init__(name=type(algorithm).__name__)
        self._algorithm, self._reward_scale = algorithm, reward_scale
        for part in algorithm.shared().values():
            for name, weights in part.networks.items() if isinstance(part, SharedWeights) else ():
                setattr(self, name, weights.network)
        self.built = self.run_eagerly = True  # our networks need to know a batch's size

    def call(self, observation: Any, state: Any = None, action: Any = None) -> Tensors:
        """`Algorithm.assess` of a batch, whose parts are those of `spaces.json`.

        One array stands for the only part. A mask that is left out allows every action.
        """
        algorithm, parts = self._algorithm, self._algorithm.spec.observation
        if not isinstance(observation, dict):
            observation = {next(iter(parts)): observation}
        seen = {name: tf.cast(array, parts[name].dtype) for name, array in observation.items()}
        count = len(next(iter(seen.values())))
        if MASK in parts:
            seen.setdefault(MASK, tf.ones([count, *parts[MASK].shape], tf.bool))
        if state is None:
            state = tf.zeros([count, 1 + algorithm.initial_state(1).shape[1]])
        if not (found := algorithm.assess(seen, state[:, 0] == 0, state[:, 1:], action)):
            raise Refusal(f"{self.name} has no assess, so call its layers themselves.")
        return found | {k: found[k] / self._reward_scale for k in ("value", "q") if k in found}
