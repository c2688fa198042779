"""Distributions over actions. Leading axes are batch axes; the last one is summed over."""

import math
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from rl_suite.networks.torso import Tensors
from rl_suite.specs import Call

MASKED_LOGIT = -1e9
"""Finite, so that p log p is 0 for a masked choice where minus infinity would give NaN."""

MIN_LOG_STD, MAX_LOG_STD = -5.0, 2.0


class Categorical:
    """Independent choices. `logits` and `mask` hold each choice's entries side by side."""

    def __init__(
        self, logits: tf.Tensor, sizes: tuple[int, ...], mask: tf.Tensor | None = None
    ) -> None:
        self.logits = logits if mask is None else tf.where(mask, logits, MASKED_LOGIT)
        self._log_p = [tf.nn.log_softmax(part) for part in tf.split(self.logits, sizes, axis=-1)]

    def sample(self, seed: tf.Tensor) -> tf.Tensor:
        uniform = tf.random.stateless_uniform(tf.shape(self.logits), seed, minval=1e-20)
        sizes = [log_p.shape[-1] for log_p in self._log_p]
        gumbels = tf.split(-tf.math.log(-tf.math.log(uniform)), sizes, axis=-1)
        return _argmax_each([p + noise for p, noise in zip(self._log_p, gumbels, strict=True)])

    def mode(self) -> tf.Tensor:
        return _argmax_each(self._log_p)

    def probabilities(self) -> tf.Tensor:
        return tf.exp(tf.concat(self._log_p, axis=-1))

    def log_prob(self, action: tf.Tensor) -> tf.Tensor:
        return tf.add_n(
            [
                tf.reduce_sum(log_p * tf.one_hot(action[..., index], log_p.shape[-1]), axis=-1)
                for index, log_p in enumerate(self._log_p)
            ]
        )

    def entropy(self) -> tf.Tensor:
        return -tf.add_n([tf.reduce_sum(tf.exp(log_p) * log_p, axis=-1) for log_p in self._log_p])


def _argmax_each(scores: list[tf.Tensor]) -> tf.Tensor:
    return tf.stack([tf.argmax(part, axis=-1, output_type=tf.int32) for part in scores], axis=-1)


class FunctionCall:
    """A function and its arguments. Only the arguments that the function uses count.

    Args:
        logits: of the function and then of each argument.
        mask: the functions that are available.
    """

    def __init__(self, logits: list[tf.Tensor], spec: Call, mask: tf.Tensor | None = None) -> None:
        masks = [mask, *(None for _ in spec.arguments)]
        self.choices = [
            Categorical(own, (size,), allowed)
            for own, size, allowed in zip(logits, spec.sizes, masks, strict=True)
        ]
        self.spec = spec

    def sample(self, seed: tf.Tensor) -> tf.Tensor:
        samples = [each.sample(seed + [i, 0]) for i, each in enumerate(self.choices)]  # noqa: RUF005
        return tf.concat(samples, axis=-1)

    def mode(self) -> tf.Tensor:
        return tf.concat([choice.mode() for choice in self.choices], axis=-1)

    def probabilities(self) -> tf.Tensor:
        return tf.concat([choice.probabilities() for choice in self.choices], axis=-1)

    def log_prob(self, action: tf.Tensor) -> tf.Tensor:
        each = [choice.log_prob(action[..., i : i + 1]) for i, choice in enumerate(self.choices)]
        return self.sum_used(each, action)

    def entropy(self, action: tf.Tensor) -> tf.Tensor:
        return self.sum_used([choice.entropy() for choice in self.choices], action)

    def sum_used(self, terms: list[tf.Tensor], action: tf.Tensor) -> tf.Tensor:
        used = tf.gather(self.spec.usage().astype("float32"), action[..., 0])
        return tf.reduce_sum(used * tf.stack(terms, axis=-1), axis=-1)

    def point_maps(self) -> Tensors:
        """The probabilities [..., height, width] of each argument that is a point."""
        return {
            point.name: tf.reshape(
                tf.nn.softmax(own.logits), [*own.logits.shape[:-1], *point.shape]
            )
            for point, own in zip(self.spec.arguments, self.choices[1:], strict=True)
            if point.image
        }


@dataclass
class Gaussian:
    """A diagonal Gaussian."""

    mean: tf.Tensor
    log_std: tf.Tensor

    def sample(self, seed: tf.Tensor) -> tf.Tensor:
        noise = tf.random.stateless_normal(tf.shape(self.mean), seed)
        return self.mean + tf.exp(self.log_std) * noise

    def mode(self) -> tf.Tensor:
        return self.mean

    def log_prob(self, action: tf.Tensor) -> tf.Tensor:
        z = (action - self.mean) * tf.exp(-self.log_std)
        return -tf.reduce_sum(0.5 * z**2 + self.log_std + 0.5 * math.log(2 * math.pi), axis=-1)

    def entropy(self) -> tf.Tensor:
        each = self.log_std + 0.5 * math.log(2 * math.pi * math.e)
        return tf.reduce_sum(tf.broadcast_to(each, tf.shape(self.mean)), axis=-1)


@dataclass
class Joint:
    """Independent parts of one action. Their log-probabilities and entropies add."""

    parts: dict[str, Categorical | Gaussian | FunctionCall]

    def sample(self, seed: tf.Tensor) -> Tensors:
        return {
            name: part.sample(seed + [0, index])  # noqa: RUF005
            for index, (name, part) in enumerate(self.parts.items())
        }

    def mode(self) -> Tensors:
        return {name: part.mode() for name, part in self.parts.items()}

    def log_prob(self, action: Tensors) -> tf.Tensor:
        return tf.add_n([part.log_prob(action[name]) for name, part in self.parts.items()])

    def entropy(self, action: Tensors) -> tf.Tensor:
        """`action` says which arguments of a function count."""
        return tf.add_n(
            [
                part.entropy(action[name]) if isinstance(part, FunctionCall) else part.entropy()
                for name, part in self.parts.items()
            ]
        )

    def point_maps(self) -> Tensors:
        calls = (part for part in self.parts.values() if isinstance(part, FunctionCall))
        return {name: each for call in calls for name, each in call.point_maps().items()}


def bounded(raw: tf.Tensor) -> tf.Tensor:
    """A log standard deviation that is 0 at 0. Clipping it instead would freeze it at a bound."""
    share = tf.sigmoid(raw + math.log(-MIN_LOG_STD / MAX_LOG_STD))
    return MIN_LOG_STD + (MAX_LOG_STD - MIN_LOG_STD) * share


def unbounded(log_std: np.ndarray) -> np.ndarray:
    """The inverse of `bounded`."""
    share = ((log_std - MIN_LOG_STD) / (MAX_LOG_STD - MIN_LOG_STD)).clip(0.01, 0.99)
    return np.log(share / (1 - share)) - math.log(-MIN_LOG_STD / MAX_LOG_STD)
