"""A small torso's forward pass in NumPy, which is over before TensorFlow's would start."""

from collections.abc import Callable
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from rl_suite.networks.activations import key_of
from rl_suite.networks.fast_paths import objection
from rl_suite.specs import VECTOR, Arrays

MOST_DENSE_WEIGHTS, MOST_IMAGE_PRODUCTS = 200_000, 2_500_000
"""For one sample. Beyond them the arithmetic outweighs the call, and TensorFlow has threads."""

_ACTIVATIONS: dict[Callable, Callable[[np.ndarray], np.ndarray]] = {
    keras.activations.tanh: lambda x: np.tanh(x, out=x),
    keras.activations.relu: lambda x: np.maximum(x, np.zeros(x.shape[1:], x.dtype), out=x),
}

Weights: TypeAlias = tuple[np.ndarray, np.ndarray]
"""A layer's kernel and bias."""


class NumpyTorso:
    """Computes what `Torso` does, with the values that `weights` reads."""

    def __init__(self, torso: keras.Layer) -> None:
        self._encoders = {
            name: [*encoder.convs, *filter(None, [encoder.dense])]
            for name, encoder in zip(torso.image_names, torso.encoders, strict=True)
        }
        self._hidden = [] if torso.images_suffice else [*torso.hidden]

    @classmethod
    def objection(cls, torso: keras.Layer, images: dict[str, Any]) -> str | None:
        methods = "__init__", "build", "call", "make_encoder"
        if own := objection(type(torso), "acts_in_numpy", *methods):
            return own
        if images and tf.config.get_visible_devices("GPU"):
            return "the GPU is faster"
        own_torso = cls(torso)
        hidden, encoders = own_torso._hidden, own_torso._encoders
        layers = [layer for encoder in encoders.values() for layer in encoder]
        is_plain = (
            not (torso.vector_layer.weights or any(each.norm for each in hidden))
            and all(each.activation in _ACTIVATIONS for each in layers + hidden)
            and all(getattr(each, "padding", "valid") == "valid" for each in layers)
        )
        is_small = (
            sum(each.dense.count_params() for each in hidden) <= MOST_DENSE_WEIGHTS
            and sum(_products(encoders[k], images[k].shape) for k in images) <= MOST_IMAGE_PRODUCTS
        )
        return None if is_plain and is_small else "the network is more than a few plain layers"

    def weights(self) -> dict[str, tuple[tf.Tensor, tf.Tensor]]:
        """Within a graph."""
        layers = [layer for encoder in self._encoders.values() for layer in encoder]
        return {key_of(x): weights_of(x) for x in layers + [each.dense for each in self._hidden]}

    def __call__(
        self, observation: Arrays, weights: dict[str, Weights], kept: Arrays
    ) -> np.ndarray:
        """[N, features]. Adds to `kept` the activations that `recording` would gather."""
        parts = []
        for name, layers in self._encoders.items():
            x = observation[name]
            x = x * np.float32(1 / 255) if x.dtype == np.uint8 else x
            for layer in layers:
                key = key_of(layer)
                strides = getattr(layer, "strides", None)
                x = _convolved(x, weights[key], strides[0]) if strides else dense(x, weights[key])
                x = kept[key] = _ACTIVATIONS[layer.activation](x)
            parts.append(x.reshape(len(x), -1))
        if VECTOR in observation:
            parts.append(observation[VECTOR])
        x = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
        for each in self._hidden:
            kernel, _ = own = weights[key_of(each.dense)]
            x = dense(x[:, : len(kernel)], own)  # what follows is for the critic alone
            x = _ACTIVATIONS[each.activation](x)
        return x


def weights_of(layer: keras.Layer) -> tuple[tf.Tensor, tf.Tensor]:
    return layer.kernel.value.read_value(), layer.bias.value.read_value()


def dense(inputs: np.ndarray, weights: Weights) -> np.ndarray:
    outputs = inputs.reshape(len(inputs), -1).dot(weights[0])
    outputs += weights[1]
    return outputs


def _convolved(images: np.ndarray, weights: Weights, stride: int) -> np.ndarray:
    """One product with all the patches, whose rows are copied whole as items of raw bytes."""
    (kernel, bias), images = weights, np.ascontiguousarray(images, np.float32)
    side, (image, row, pixel, _) = len(kernel), images.strides
    count, rows, columns = len(images), *((n - side) // stride + 1 for n in images.shape[1:3])
    steps = image, stride * row, stride * pixel, row
    patches = np.ndarray((count, rows, columns, side), f"V{side * pixel}", images, 0, steps).copy()
    outputs = patches.view(np.float32).reshape(count * rows * columns, -1)
    outputs = outputs.dot(kernel.reshape(-1, len(bias))).reshape(count * rows, -1)
    outputs += bias[None].repeat(columns, axis=0).ravel()  # a short last axis is slow
    return outputs.reshape(count, rows, columns, -1)


def _products(layers: list[keras.Layer], shape: tuple[int, ...]) -> int:
    total, shape = 0, (1, *shape)
    for layer in layers:
        shape = layer.compute_output_shape(shape) if hasattr(layer, "strides") else (1, 1, 1)
        total += layer.count_params() * shape[1] * shape[2]
    return total
