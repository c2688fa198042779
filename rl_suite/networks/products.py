"""Convolutions and matrix products, in the forms that oneDNN runs fastest."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf


def convolve(conv: Callable[[tf.Tensor], tf.Tensor], images: tf.Tensor) -> tf.Tensor:
    """With one thread, convolving one image takes 100 times as long as two."""
    return conv(tf.concat([images, images], 0))[:1] if images.shape[0] == 1 else conv(images)


def convolve_tiles(conv: keras.layers.Conv2D, images: tf.Tensor) -> tf.Tensor:
    """`convolve`, as one matrix product where the kernel tiles the image."""
    (count, height, width, channels), side = images.shape, conv.kernel_size[0]
    if not conv.built or conv.strides != conv.kernel_size or height % side or width % side:
        return convolve(conv, images)
    rows, columns = height // side, width // side
    tiles = tf.transpose(tf.reshape(images, [-1, side, columns, side * channels]), [0, 2, 1, 3])
    kernel = tf.reshape(conv.kernel, [-1, conv.filters])
    planes = tf.matmul(tf.reshape(tiles, [-1, kernel.shape[0]]), kernel) + conv.bias
    return conv.activation(tf.reshape(planes, [count, rows, columns, conv.filters]))


def shrunk(pictures: tf.Tensor, side: int) -> tf.Tensor:
    """The mean of each square of bytes, from 0 to 1. Pooling or slicing takes ten times as long."""
    count, pixels, _, channels = pictures.shape
    if side == 1:
        return tf.cast(pictures, tf.float32) / 255
    squares = pixels // side
    rows = tf.reshape(pictures[:, : squares * side], [-1, side, pixels * channels])
    rows = tf.reduce_sum(tf.cast(rows, tf.float32), axis=1)
    in_square = np.arange(pixels)[:, None] // side == np.arange(squares)
    means = np.kron(in_square, np.eye(channels)) / (255 * side**2)
    return tf.reshape(rows @ means.astype(np.float32), [count, squares, squares, channels])


def join_channels(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """`tf.concat` on the last axis, which copies one number at a time if that axis is short."""
    planes = [tf.transpose(each, [0, 3, 1, 2]) for each in (first, second)]
    return tf.transpose(tf.concat(planes, axis=1), [0, 2, 3, 1])


def affine(layer: keras.Layer, inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """What a `Conv2D` or a `Dense` with these weights gives before its activation."""
    if isinstance(layer, keras.layers.Conv2D):
        return convolve(lambda x: tf.nn.bias_add(layer.convolution_op(x, kernel), bias), inputs)
    # The extra axis keeps the two from being fused, which is slower by half on a small batch.
    return tf.squeeze(tf.matmul(inputs, kernel)[None] + bias, 0)
