"""Distributions over actions. Leading axes are batch axes; the last one is summed over."""

import math
from dataclasses import dataclass

import keras
import tensorflow as tf

from rl_suite.networks.torso import Tensors
from rl_suite.specs import ActionSpec, Discrete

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

    parts: dict[str, Categorical | Gaussian]

    def sample(self, seed: tf.Tensor) -> Tensors:
        return {
            name: part.sample(seed + [0, index])  # noqa: RUF005
            for index, (name, part) in enumerate(self.parts.items())
        }

    def mode(self) -> Tensors:
        return {name: part.mode() for name, part in self.parts.items()}

    def log_prob(self, action: Tensors) -> tf.Tensor:
        return tf.add_n([part.log_prob(action[name]) for name, part in self.parts.items()])

    def entropy(self) -> tf.Tensor:
        return tf.add_n([part.entropy() for part in self.parts.values()])


class PolicyHead(keras.Layer):
    """The last layer of a policy. It starts near zero, so that all choices start equally likely."""

    def __init__(self, spec: ActionSpec) -> None:
        super().__init__()
        self.parts = tuple(spec.items())
        self.widths = tuple(
            sum(part.sizes) if isinstance(part, Discrete) else len(part.low)
            for part in spec.values()
        )
        near_zero = keras.initializers.VarianceScaling(1e-4)
        self.dense = keras.layers.Dense(sum(self.widths), kernel_initializer=near_zero)
        self.log_stds = {
            name: self.add_weight(shape=(len(part.low),), initializer="zeros", name="log_std")
            for name, part in spec.items()
            if not isinstance(part, Discrete)
        }

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return self.dense(features)

    def distribution(self, features: tf.Tensor, mask: tf.Tensor | None = None) -> Joint:
        outputs = tf.split(self(features), self.widths, axis=-1)
        return Joint(
            {
                name: Categorical(output, part.sizes, mask)
                if isinstance(part, Discrete)
                else Gaussian(output, _bounded(self.log_stds[name]))
                for (name, part), output in zip(self.parts, outputs, strict=True)
            }
        )


def _bounded(raw: tf.Tensor) -> tf.Tensor:
    """A log standard deviation that is 0 at 0. Clipping it instead would freeze it at a bound."""
    share = tf.sigmoid(raw + math.log(-MIN_LOG_STD / MAX_LOG_STD))
    return MIN_LOG_STD + (MAX_LOG_STD - MIN_LOG_STD) * share
