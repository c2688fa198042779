"""A head of the user's on a policy's features, whose loss joins the algorithm's."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.modes import is_training
from rl_suite.networks.torso import Tensors
from rl_suite.specs import Arrays, Continuous, EnvSpec, nested, part_of

CARRIED = "auxiliary"
"""What only a head reads travels beside the observation's parts, under this name."""


class Steps(NamedTuple):
    """Arrays of [B, ...], in the order of the features."""

    observation: Tensors
    """Normalised, as the torso read it."""
    action: Tensors
    """The one that was taken on it, under `discrete` or `continuous`."""
    reward: tf.Tensor
    """For that action, scaled as the algorithm sees it."""
    info: Tensors
    """Of that action's step, as float32."""


class AuxiliaryHead(keras.Layer):
    """Name a subclass as the `auxiliary_head` of an algorithm's class."""

    info: ClassVar[Mapping[str, tuple[int, ...]]] = {}
    """The keys of each step's `info` that the loss reads, with their shapes."""

    def __init__(self, settings: Any, spec: EnvSpec) -> None:
        super().__init__()
        self.settings, self.spec = settings, spec

    def call(self, features: tf.Tensor, steps: Steps) -> tuple[tf.Tensor, Tensors]:
        """From [B, features]: the loss to add, and numbers to log under `train/`."""
        raise NotImplementedError

    def build_on(self, features: tf.Tensor) -> "AuxiliaryHead":
        """Makes its weights, for features like these."""
        count = len(features)
        action = blank_action(self.spec, count)
        blank = self.spec.zeros(count) | self.blank(count)
        self.loss(features, *tf.nest.map_structure(tf.constant, (blank, action)))
        return self

    def blank(self, count: int) -> Arrays:
        """What `carry` gives for so many steps."""
        info = {key: np.zeros((count, *shape), np.float32) for key, shape in self.info.items()}
        return carry(np.zeros(count, np.float32), info)

    def loss(
        self, features: tf.Tensor, loaded: Tensors, action: Tensors
    ) -> tuple[tf.Tensor, Tensors]:
        """`call` on an observation with what it carries. Arrays come back as their means."""
        carried = part_of(loaded, CARRIED)
        steps = Steps(unloaded(loaded), action, carried["reward"], part_of(carried, "info"))
        loss, report = self(features, steps=steps, training=is_training())
        figures = {"auxiliary_loss": loss, **report}
        means = {key: tf.reduce_mean(tf.cast(each, tf.float32)) for key, each in figures.items()}
        return tf.reduce_mean(loss), means


def blank_action(spec: EnvSpec, count: int) -> Arrays:
    return {
        name: np.zeros((count, len(part.low)), np.float32)
        if isinstance(part, Continuous)
        else np.zeros((count, len(getattr(part, "sizes", ()))), np.int32)
        for name, part in spec.action.items()
    }


def carry(reward: np.ndarray, info: Arrays) -> Arrays:
    """The parts to add to an observation."""
    return nested(**{CARRIED: {"reward": reward} | nested(info=info)})


def unloaded(observation: Mapping[str, Any]) -> dict[str, Any]:
    return {key: part for key, part in observation.items() if not key.startswith(f"{CARRIED}/")}
