"""Lets a gradient use the activations of the pass that acted, instead of computing them again.

That is exact where the weights and the inputs have not changed in between, as in A3C. It saves a
third of the gradient's time. Both contexts act while a function is traced.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import keras
import tensorflow as tf

from rl_suite.networks.products import affine, convolve

_SLOPES = {
    keras.activations.linear: lambda dy, y: dy,
    keras.activations.relu: lambda dy, y: tf.raw_ops.ReluGrad(gradients=dy, features=y),
    keras.activations.elu: lambda dy, y: tf.raw_ops.EluGrad(gradients=dy, outputs=y),
    keras.activations.tanh: lambda dy, y: tf.raw_ops.TanhGrad(y=y, dy=dy),
}
"""The functions whose slope follows from their output."""

_recorded: ContextVar[dict[str, tf.Tensor] | None] = ContextVar("recorded", default=None)
_recalled: ContextVar[dict[str, tf.Tensor] | None] = ContextVar("recalled", default=None)


@contextmanager
def recording() -> Iterator[dict[str, tf.Tensor]]:
    """Gathers the outputs [N, ...] of `remembered` layers. A GPU computes faster than it copies."""
    outputs: dict[str, tf.Tensor] = {}
    token = _recorded.set(None if tf.config.get_visible_devices("GPU") else outputs)
    try:
        yield outputs
    finally:
        _recorded.reset(token)


@contextmanager
def recalling(outputs: dict[str, tf.Tensor]) -> Iterator[None]:
    """Those layers give these outputs, stacked as [T, N, ...], and only their gradient is run."""
    token = _recalled.set(outputs)
    try:
        yield
    finally:
        _recalled.reset(token)


def key_of(layer: keras.Layer) -> str:
    return str(id(layer))


def remembered(layer: keras.Layer, inputs: tf.Tensor) -> tf.Tensor:
    """The output of a `Conv2D` or a `Dense`, that a network calls once on all of its steps.

    Bytes count as 0 to 1.
    """
    is_bytes, inputs = inputs.dtype == tf.uint8, tf.cast(inputs, tf.float32)
    if not layer.built:
        convolve(layer, inputs)
    kernel, bias = tf.convert_to_tensor(layer.kernel), tf.convert_to_tensor(layer.bias)
    if is_bytes:
        kernel *= 1 / 255  # it is far smaller than the images

    key, recorded, recalled = key_of(layer), _recorded.get(), _recalled.get()
    if recalled and key in recalled:
        return _with_gradient(layer, recalled[key], inputs, kernel, bias)
    outputs = layer.activation(affine(layer, inputs, kernel, bias))
    if recorded is not None and layer.activation in _SLOPES:
        recorded[key] = outputs
    return outputs


def _with_gradient(layer: keras.Layer, by_step: tf.Tensor, *operands: tf.Tensor) -> tf.Tensor:
    outputs = tf.reshape(by_step, [-1, *by_step.shape[2:]])

    @tf.custom_gradient
    def known(*sources: tf.Tensor) -> tuple[tf.Tensor, object]:
        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            with tf.GradientTape() as tape:  # nothing reads the sum itself, so it is never run
                tape.watch(sources)
                total = affine(layer, *sources)
            return tape.gradient(total, sources, _SLOPES[layer.activation](upstream, outputs))

        return outputs, backward

    return known(*operands)
