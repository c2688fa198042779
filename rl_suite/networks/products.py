"""Convolutions and matrix products, in the forms that oneDNN runs fastest."""

from collections.abc import Callable

import keras
import tensorflow as tf


def convolve(conv: Callable[[tf.Tensor], tf.Tensor], images: tf.Tensor) -> tf.Tensor:
    """With one thread, convolving one image takes 100 times as long as two."""
    return conv(tf.concat([images, images], 0))[:1] if images.shape[0] == 1 else conv(images)


def affine(layer: keras.Layer, inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """What a `Conv2D` or a `Dense` with these weights gives before its activation."""
    if isinstance(layer, keras.layers.Conv2D):
        return convolve(lambda x: tf.nn.bias_add(layer.convolution_op(x, kernel), bias), inputs)
    # The extra axis keeps the two from being fused, which is slower by half on a small batch.
    return tf.squeeze(tf.matmul(inputs, kernel)[None] + bias, 0)
