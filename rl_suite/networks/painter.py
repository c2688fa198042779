"""SPIRAL's policy: an LSTM over the canvas, and a head for each part of a stroke in turn."""

from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from rl_suite.envs.painting.actions import ACTION, CANVAS, START, TARGET
from rl_suite.networks.distributions import FunctionCall
from rl_suite.networks.gains import Gains
from rl_suite.networks.pointer import (
    SIGHT_GAIN,
    Eye,
    Pointer,
    ResidualBlock,
    centres,
    near_zero,
    under_stroke,
)
from rl_suite.networks.products import convolve, convolve_tiles, join_channels, shrunk
from rl_suite.networks.styles import Styles
from rl_suite.networks.torso import Tensors
from rl_suite.networks.trunk import lstm_step, merge_time, recur
from rl_suite.schemas.networks import PainterSettings
from rl_suite.specs import VECTOR, Call, EnvSpec

NO_CHOICE = -1
"""Stands for each entry of the action before an episode's first."""

VALUE_HABIT, LOGIT_HABIT = 0.1, 2.0
"""What a habit is worth in these units, where it is worth 1 to a point's place."""


class Situation(NamedTuple):
    """What the heads know, for B = T x N steps."""

    hidden: tf.Tensor
    pen: tf.Tensor
    sight: tf.Tensor | None
    """[B, features, points of the grid]: what is around each point."""
    habits: list[tf.Tensor] | None = None
    """What the episode's style adds to each head: to a point's x and y, or to the logits."""
    gains: Gains | None = None
    """In place of `sight`, which then follows from the stroke's size and start."""


class Painter(keras.Layer):
    """Acting is `unroll` over one step and then `choose`, so it cannot disagree with training."""

    def __init__(self, settings: PainterSettings, spec: EnvSpec, conditional: bool) -> None:
        super().__init__()
        stroke = spec.action[ACTION]
        assert isinstance(stroke, Call)
        self.stroke, self.conditional, self.downscale = stroke, conditional, settings.downscale
        self.grid, self.units = spec.points[0].shape, settings.lstm
        self.noise_sizes = [0 if conditional else settings.noise, settings.styles]
        self.noise_size = sum(self.noise_sizes)
        relu = {"activation": "relu", "kernel_initializer": "he_normal"}

        self.stem = keras.layers.Conv2D(*settings.convs[0], "same", kernel_initializer="he_normal")
        self.recall = keras.Sequential(
            [keras.layers.Dense(64, **relu), keras.layers.Dense(settings.convs[0][0])]
        )
        self.body = keras.Sequential(
            [keras.layers.ReLU()]
            + [keras.layers.Conv2D(*conv, "same", **relu) for conv in settings.convs[1:]]
            + [ResidualBlock(settings.convs[-1][0]) for _ in range(settings.blocks)]
            + [keras.layers.Flatten(), keras.layers.Dense(settings.dense, **relu)]
        )
        self.eye = Eye(settings, self.grid) if settings.sight else None
        channels = spec.observation[CANVAS].shape[2] * (2 if conditional else 1)
        sights = channels * len(settings.sight) + settings.sight_filters if self.eye else 0
        self.gain_sizes = settings.gain_sizes
        self.imagine = None if conditional else keras.layers.Dense(settings.dense)
        self.cell = keras.layers.LSTMCell(self.units)
        self.value = keras.layers.Dense(1, **near_zero())
        self.names = ["function", *(each.name for each in stroke.arguments)]
        self.heads = [keras.layers.Dense(len(stroke.uses), **near_zero())] + [
            Pointer(settings, each.shape, 1 if self.gain_sizes else sights)
            if each.image
            else keras.layers.Dense(each.size, **near_zero())
            for each in stroke.arguments
        ]
        self.habit_sizes = [1] + [
            2 if isinstance(head, Pointer) else size
            for head, size in zip(self.heads, stroke.sizes, strict=True)
        ]
        """Of the value, and of each head."""
        table = settings.styles, sum(self.habit_sizes), settings.variations
        self.styles = Styles(*table) if settings.styles else None
        self.placed = ["end"] * bool(settings.styles) + [START] * bool(settings.variations)
        """Points that a style puts at fixed places, so that one slip does not shift the rest."""
        self.samples = settings.path_samples if self.eye and settings.path_samples > 1 else 0
        self.joins = [keras.layers.Dense(self.units, **relu) for _ in stroke.arguments]

        blank = tf.nest.map_structure(tf.constant, spec.zeros(1, 2))
        action = tf.zeros([1, 2, len(stroke.sizes)], tf.int32)
        situation, _, _ = self.unroll(
            blank, action, tf.zeros([2, self.noise_size]), tf.zeros([2, 2 * self.units])
        )
        self.choose(situation, lambda index, logits: action[0, :, index])
        self.built = True

    def unroll(
        self, observation: Tensors, previous: tf.Tensor, noise: tf.Tensor, state: tf.Tensor
    ) -> tuple[Situation, tf.Tensor, tf.Tensor]:
        """The situations, the values [T, N] and the LSTM's state after the last step.

        Args:
            observation: arrays of [T, N, ...].
            previous: [T, N, entries], the action before each step. `NO_CHOICE` resets the state.
            noise: [N, noise_size], fixed for an episode.
        """
        (steps, count), seen = previous.shape[:2], merge_time(observation)
        pictures, gains = shrunk(seen[CANVAS], self.downscale), None
        if self.conditional:
            target = shrunk(seen[TARGET], self.downscale)
            if self.gain_sizes:
                gains = Gains.of(pictures, target, self.grid, self.gain_sizes)
            pictures = join_channels(pictures, target - pictures)
        before = self._embed_action(tf.reshape(previous, [steps * count, -1]))
        recalled = tf.concat([before, seen[VECTOR]], axis=1)
        planes = convolve_tiles(self.stem, pictures) + self.recall(recalled)[:, None, None]
        features = convolve(self.body, planes)
        noise, lots = tf.split(noise, self.noise_sizes, axis=1)
        if self.imagine:
            features += tf.tile(self.imagine(noise), [steps, 1])

        inputs, sight = [features, recalled], None
        if self.eye:
            sight = self.eye(pictures)
            inputs.append(tf.stop_gradient(tf.reduce_max(sight, axis=2)))
        if gains:
            inputs.append(gains.peaks())
        by_step = tf.reshape(tf.concat(inputs, axis=1), [steps, count, -1])
        first = previous[..., 0] == NO_CHOICE
        states = recur(lambda x, s: lstm_step(self.cell, x, s), by_step, first, state)
        hidden = tf.reshape(states[..., : self.units], [steps * count, -1])
        value, habits = self.value(hidden), None
        if self.styles:
            every = self.styles(noise, lots, observation[VECTOR][..., 2])
            usual_value, *habits = tf.split(every, self.habit_sizes, axis=1)
            value += VALUE_HABIT * usual_value
        situation = Situation(hidden, seen[VECTOR][:, :2], sight, habits, gains)
        return situation, tf.reshape(value, [steps, count]), states[-1]

    def choose(
        self, situation: Situation, pick: Callable[[int, tf.Tensor], tf.Tensor]
    ) -> tuple[FunctionCall, tf.Tensor]:
        """The policy, each part given those before, and the action [B, entries] that it followed.

        Args:
            pick: from an entry's index and its logits, the choice [B].
        """
        hidden, points, sight = situation.hidden, [situation.pen], situation.sight
        # The gradient of a few points would be spread over a whole map of zeros, which is slow.
        fixed_sight = tf.stop_gradient(sight) if self.eye else None
        logits, choices, gains = [], list[tf.Tensor](), situation.gains
        for index, (name, head) in enumerate(zip(self.names, self.heads, strict=True)):
            habit = situation.habits[index] if situation.habits else 0.0
            if is_point := isinstance(head, Pointer):
                if gains:
                    chosen = dict(zip(self.names, choices, strict=False))
                    size = chosen.get("size", 0 * choices[0])
                    sight = fixed_sight = gains.sight(size, chosen.get(START))
                origin = 0.0 if name in self.placed else tf.add_n(points) / len(points)
                logits.append(head(hidden, sight, points, origin + habit, traced=name != START))
            else:
                inputs = [hidden, SIGHT_GAIN * gains.peaks()] if gains else [hidden]
                if self.samples and len(points) > 1:
                    inputs.append(under_stroke(fixed_sight, points, self.grid, self.samples))
                logits.append(head(tf.concat(inputs, axis=1)) + LOGIT_HABIT * habit)
            choices.append(choice := pick(index, logits[-1]))
            known = [hidden, self._embed(index, choice)]
            if is_point:
                points = [known[1]] if name == START else [*points, known[1]]
                if sight is not None:
                    known.append(tf.gather(fixed_sight, choice, axis=2, batch_dims=1))
            if index < len(self.joins):
                hidden += self.joins[index](tf.concat(known, axis=1))
        return FunctionCall(logits, self.stroke), tf.stack(choices, axis=1)

    def _embed(self, index: int, choice: tf.Tensor) -> tf.Tensor:
        """A point's x and y, or a one-hot vector."""
        if isinstance(self.heads[index], Pointer):
            return tf.gather(centres(self.grid), choice)
        return tf.one_hot(choice, self.stroke.sizes[index])

    def _embed_action(self, action: tf.Tensor) -> tf.Tensor:
        """Entries that did not count give zeros."""
        usage = np.pad(self.stroke.usage(), [(1, 0), (0, 0)]).astype(np.float32)
        used, action = tf.gather(usage, action[:, 0] - NO_CHOICE), tf.maximum(action, 0)
        parts = (used[:, i, None] * self._embed(i, action[:, i]) for i in range(len(self.heads)))
        return tf.concat(list(parts), axis=1)
