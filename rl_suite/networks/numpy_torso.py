"""A small torso's forward pass in NumPy, which is over before TensorFlow's would start."""

import functools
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

_ACTIVATIONS = (keras.activations.tanh, keras.activations.relu)

Weights: TypeAlias = tuple[np.ndarray, np.ndarray]
"""A layer's kernel and bias, or a normalisation's gain and offset."""

Layer: TypeAlias = Callable[[np.ndarray], np.ndarray]


class NumpyTorso:
    """Computes what `Torso` does, at the weights that it was last given."""

    def __init__(self, torso: keras.Layer) -> None:
        self._encoders = {
            name: [*encoder.convs, *filter(None, [encoder.dense])]
            for name, encoder in zip(torso.image_names, torso.encoders, strict=True)
        }
        self._hidden = [] if torso.images_suffice else [*torso.hidden]
        self._images: dict[str, dict[str, Layer]] = {}
        self._vector: list[Layer] = []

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
            not torso.vector_layer.weights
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
        layers += [x for each in self._hidden for x in (each.dense, each.norm) if x]
        return {key_of(x): weights_of(x) for x in layers}

    def load(self, weights: dict[str, Weights]) -> None:
        """Does all that need not be done again at every step."""
        self._images = {
            name: {key_of(x): _layer(x, weights[key_of(x)], x.activation) for x in layers}
            for name, layers in self._encoders.items()
        }
        self._vector = [
            _layer(x.dense, weights[key_of(x.dense)], x.activation, _norm(x.norm, weights))
            for x in self._hidden
        ]

    def __call__(self, observation: Arrays, kept: Arrays) -> np.ndarray:
        """[N, features]. Adds to `kept` the activations that `recording` would gather."""
        parts = []
        for name, layers in self._images.items():
            x = observation[name]
            x = x * np.float32(1 / 255) if x.dtype == np.uint8 else x
            for key, layer in layers.items():
                x = kept[key] = layer(x)
            parts.append(x.reshape(len(x), -1))
        if VECTOR in observation:
            parts.append(observation[VECTOR])
        x = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
        for layer in self._vector:
            x = layer(x)
        return x


def weights_of(layer: keras.Layer) -> tuple[tf.Tensor, tf.Tensor]:
    factor, offset = (each.value.read_value() for each in layer.weights)
    return factor, offset


def _norm(layer: keras.Layer | None, weights: dict[str, Weights]) -> Layer | None:
    if not layer:
        return None
    gain, offset = weights[key_of(layer)]
    mean = np.full((len(gain), 1), 1 / len(gain), np.float32)  # a product is faster than np.mean

    def forward(x: np.ndarray) -> np.ndarray:
        x -= x.dot(mean)
        return x * (gain / np.sqrt((x * x).dot(mean) + layer.epsilon)) + offset

    return forward


def _layer(
    layer: keras.Layer, weights: Weights, activation: Callable, norm: Layer | None = None
) -> Layer:
    kernel, stride = weights[0].reshape(-1, len(weights[1])), getattr(layer, "strides", [0])[0]
    side, is_tanh = len(weights[0]), activation is keras.activations.tanh

    @functools.cache
    def tiled(places: int) -> tuple[np.ndarray, np.ndarray]:
        """The bias, and zeros. NumPy is slow over a short last axis, and against a number."""
        return np.tile(weights[1], places), np.zeros(places * len(weights[1]), np.float32)

    def forward(x: np.ndarray) -> np.ndarray:
        x = _patches(x, side, stride) if stride else x.reshape(len(x), -1)
        y = x.reshape(-1, len(kernel)).dot(kernel).reshape(len(x), -1)
        bias, zeros = tiled(y.shape[1] // kernel.shape[1])
        y += bias
        y = norm(y) if norm else y
        y = np.tanh(y, out=y) if is_tanh else np.maximum(y, zeros, out=y)
        return y.reshape(*x.shape[:-1], -1)

    return forward


def _patches(images: np.ndarray, side: int, stride: int) -> np.ndarray:
    """[N, rows, columns, side x side x channels]. Each line of one is copied as a single item."""
    images = np.ascontiguousarray(images, np.float32)
    (count, height, width, _), (image, row, pixel, _) = images.shape, images.strides
    shape = count, (height - side) // stride + 1, (width - side) // stride + 1, side
    steps = image, stride * row, stride * pixel, row
    return np.ndarray(shape, f"V{side * pixel}", images, 0, steps).copy().view(np.float32)


def _products(layers: list[keras.Layer], shape: tuple[int, ...]) -> int:
    total, shape = 0, (1, *shape)
    for layer in layers:
        shape = layer.compute_output_shape(shape) if hasattr(layer, "strides") else (1, 1, 1)
        total += layer.count_params() * shape[1] * shape[2]
    return total
