"""Torsos with the layers that do more than compute."""

import keras
import tensorflow as tf

from rl_suite.specs import VECTOR

MODES = set()
ORDER, WIDTH = ("first", "second"), 16
"""Tests change these, as a user would edit the class."""


class Torso(keras.Layer):
    def __init__(self, settings, spec):
        super().__init__()
        self.frozen = keras.layers.Dense(16, trainable=False, bias_initializer="ones")
        self.norm = keras.layers.BatchNormalization(momentum=0.9)
        self.drop = keras.layers.Dropout(0.01)
        for name in ORDER:
            setattr(self, name, keras.layers.Dense(WIDTH, "tanh"))
        self.built = True

    def call(self, observation, action=None, training=False):
        MODES.add(training)
        features = self.drop(self.norm(self.frozen(observation[VECTOR])))
        features = features if action is None else tf.concat([features, action], axis=1)
        return self.second(self.first(features))


def torso_of(make):
    class Wrapping(keras.Layer):
        def __init__(self, settings, spec):
            super().__init__()
            self.inner, self.built = make(), True

        def call(self, observation, action=None):
            features = self.inner(observation[VECTOR])
            return features if action is None else tf.concat([features, action], axis=1)

    return Wrapping


Dropping = torso_of(lambda: keras.layers.Dropout(0.5))
Penalized = torso_of(lambda: keras.layers.Dense(2, kernel_regularizer=keras.regularizers.L2(50)))
Constrained = torso_of(lambda: keras.layers.Dense(2, kernel_constraint="non_neg"))
Active = torso_of(lambda: keras.layers.Dense(2, activity_regularizer="l1"))
Spectral = torso_of(lambda: keras.layers.SpectralNormalization(keras.layers.Dense(2)))


class Bottleneck(keras.layers.Dense):
    def call(self, inputs, training=False):
        if training:
            self.add_loss(tf.reduce_sum(inputs**2))
        return super().call(inputs)


Variational = torso_of(lambda: Bottleneck(2))
