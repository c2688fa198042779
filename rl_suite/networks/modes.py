"""When a layer trains, as Keras means it, and which layers cannot work here."""

from collections.abc import Iterator

import keras
import tensorflow as tf
from tensorflow.python.eager import record


def is_training(weights: tf.Tensor | None = None) -> bool:
    """Whether a gradient is being recorded, or one of these very weights.

    So a user's own loss gets `training=True` unasked, and a target network never does.
    """
    return (
        record.could_possibly_record()
        if weights is None
        else record.should_record_backprop([weights])
    )


def unsupported(network: keras.Layer) -> Iterator[str]:
    """What Keras would do for it, and the suite cannot."""
    for layer in network._flatten_layers():
        name = type(layer).__name__
        if getattr(layer, "stateful", False):
            yield f"{name} is stateful, and would mix episodes up. Use network.lstm or network.gru"
        if isinstance(layer, keras.layers.SpectralNormalization) and layer.trainable:
            yield f"{name} rewrites its kernel, which only the optimiser may do"
        if layer.activity_regularizer or layer._losses:
            yield f"{name} adds a loss of its own, which is not trained. Use an auxiliary head"
    for variable in network.trainable_variables:
        if variable.constraint:
            yield f"A {variable.name} has a constraint, which the optimiser does not apply"


def differs_in_training(network: keras.Layer) -> list[str]:
    """The kinds of layer whose output in training is not what it was in acting."""
    return sorted(
        {
            type(layer).__name__
            for layer in network._flatten_layers()
            if (isinstance(layer, keras.layers.BatchNormalization) and layer.trainable)
            or (hasattr(layer, "seed_generator") and getattr(layer, "dropout", True))
        }
    )
