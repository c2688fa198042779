"""The last layer of a policy."""

import keras
import tensorflow as tf

from rl_suite.networks.distributions import Categorical, FunctionCall, Gaussian, Joint, bounded
from rl_suite.networks.spatial import resized
from rl_suite.networks.torso import Tensors
from rl_suite.specs import ActionPart, ActionSpec, Argument, Call, Continuous, Discrete

MAP_GAIN = 16.0
"""A point's logit has a few dozen weights, where a dense logit has hundreds, and needs several nats
to stand out among a thousand. Adam moves every weight alike, so maps are scaled up to keep pace."""


class PolicyHead(keras.Layer):
    """It starts near zero, so that all choices start equally likely.

    Args:
        reads_planes: a point's logits are a 1x1 convolution of the torso's planes. Otherwise its
            x and its y are separate choices.
        embedding: each logit is the product of this many outputs with a given `direction`.
        salience: is added to a point's logit wherever its image shows anything. A thing covers a
            hundredth of a screen, and clicks on it would be too rare to learn from before chance
            has driven its logit so low that it is never clicked again.
    """

    def __init__(
        self, spec: ActionSpec, reads_planes: bool = False, embedding: int = 1, salience: float = 0
    ) -> None:
        super().__init__()
        self.salience = salience
        self.parts, self.reads_planes, self.embedding = tuple(spec.items()), reads_planes, embedding
        self.widths = tuple(sum(self._widths(part)) for part in spec.values())
        near_zero = keras.initializers.VarianceScaling(1e-4)
        self.dense = keras.layers.Dense(sum(self.widths) * embedding, kernel_initializer=near_zero)
        self.log_stds = {
            name: self.add_weight(shape=(len(part.low),), initializer="zeros", name="log_std")
            for name, part in spec.items()
            if isinstance(part, Continuous)
        }
        calls = (part for part in spec.values() if isinstance(part, Call))
        self.maps = sum(self._is_mapped(argument) for call in calls for argument in call.arguments)
        if self.maps:
            self.pointer = keras.layers.Dense(
                self.maps * embedding, use_bias=False, kernel_initializer=near_zero
            )
        self.built = True  # its layers build as they are first called

    def distribution(
        self,
        features: tf.Tensor,
        mask: tf.Tensor | None = None,
        planes: tf.Tensor | None = None,
        direction: tf.Tensor | None = None,
        observation: Tensors | None = None,
    ) -> Joint:
        outputs = self.dense(features)
        if direction is not None:
            embedded = tf.reshape(outputs, [*features.shape[:-1], -1, self.embedding])
            outputs = tf.linalg.matvec(embedded, direction)
        maps = self._maps(planes, direction) if self.maps else []
        parts: dict[str, Categorical | Gaussian | FunctionCall] = {}
        for (name, part), own in zip(self.parts, tf.split(outputs, self.widths, -1), strict=True):
            if isinstance(part, Call):
                logits = self._call_logits(part, own, maps, observation or {})
                parts[name] = FunctionCall(logits, part, mask)
            elif isinstance(part, Discrete):
                parts[name] = Categorical(own, part.sizes, mask)
            else:
                parts[name] = Gaussian(own, bounded(self.log_stds[name]))
        return Joint(parts)

    def _is_mapped(self, argument: Argument) -> bool:
        return self.reads_planes and len(argument.shape) == 2

    def _widths(self, part: ActionPart) -> list[int]:
        if isinstance(part, Call):
            own = (0 if self._is_mapped(each) else sum(each.shape) for each in part.arguments)
            return [len(part.uses), *own]
        assert isinstance(part, Discrete | Continuous)
        return list(part.sizes) if isinstance(part, Discrete) else [len(part.low)]

    def _maps(self, planes: tf.Tensor, direction: tf.Tensor | None) -> list[tf.Tensor]:
        """[B, height, width, 1] for each point."""
        height, width, channels = planes.shape[-3:]
        pixels = tf.reshape(planes, [-1, height * width, channels])
        if direction is None:
            maps = self.pointer(pixels)
        else:  # (planes W) direction, in the order that never forms an embedding per pixel
            kernel = tf.reshape(self.pointer(tf.eye(channels)), [channels, self.maps, -1])
            own = tf.einsum("cmk,bk->bcm", kernel, tf.reshape(direction, [-1, self.embedding]))
            maps = pixels @ own
        maps = tf.reshape(MAP_GAIN * maps, [-1, height, width, self.maps])
        return tf.split(maps, self.maps, axis=-1)

    def _call_logits(
        self, call: Call, outputs: tf.Tensor, maps: list[tf.Tensor], images: Tensors
    ) -> list[tf.Tensor]:
        """Takes the maps that it uses off the list."""
        function, *others = tf.split(outputs, self._widths(call), axis=-1)
        logits = [function]
        for argument, own in zip(call.arguments, others, strict=True):
            if self._is_mapped(argument):
                own = resized(maps.pop(0), argument.shape)
                if self.salience and argument.image in images:
                    own += self.salience * _occupied(images[argument.image], argument.shape)
            elif len(argument.shape) == 2:
                y, x = tf.split(own, argument.shape, axis=-1)
                own = y[..., :, None] + x[..., None, :]
            logits.append(tf.reshape(own, [*outputs.shape[:-1], argument.size]))
        return logits


def _occupied(image: tf.Tensor, grid: tuple[int, ...]) -> tf.Tensor:
    """[B, height, width, 1] from [..., height, width, channels]: 1 where it is not empty."""
    shown = tf.cast(tf.reduce_any(tf.cast(image, tf.bool), axis=-1), tf.float32)
    return resized(tf.reshape(shown, [-1, *image.shape[-3:-1], 1]), grid)
