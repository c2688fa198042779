"""Normalises observations by running statistics that all workers share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from rl_suite.data.alignment import aligned_copy
from rl_suite.data.moments import Moments
from rl_suite.data.outliers import ObservationOutliers
from rl_suite.networks.torso import Tensors
from rl_suite.specs import VECTOR, Arrays, EnvSpec
from rl_suite.training.roles import Context
from rl_suite.training.shared import SharedMoments

CLIP = 10.0
"""A standardised vector stays within this many standard deviations."""

PIXEL_SCALE = 1 / 32
FLOAT_SPREAD = 2.0
"""About what `PIXEL_SCALE` leaves of a picture with the full range of bytes."""

BACKGROUND_PERIOD = 8
"""Images are large and their mean moves slowly, so later on only every eighth batch adds to it."""


class Normalization:
    """Standardises the vector if `vectors`, and takes the mean image off each image if `images`.

    A static background switches on the same thousands of features in every frame. Adam moves
    all of their weights together, which swings the layer above and kills its units.

    With `floats`, an image of real numbers loses its mean image too, and is divided by the spread
    of all its pixels, since its range could be anything.
    """

    def __init__(self, spec: EnvSpec, vectors: bool, images: bool, floats: bool = False) -> None:
        self._keys = {"observations": VECTOR} if vectors and VECTOR in spec.observation else {}
        pictures = [key for key, part in spec.images.items() if images and part.dtype == "uint8"]
        self._keys |= {f"background{index}": key for index, key in enumerate(pictures)}
        self._floats = [k for k, part in spec.images.items() if floats and part.dtype == "float32"]
        self._keys |= {f"float_image{index}": key for index, key in enumerate(self._floats)}
        self._shapes = {key: spec.observation[key].shape for key in self._keys.values()}
        self._mean: Arrays = {}
        self._scale: Arrays = {}
        self._batches = 0
        self.outliers = {key: ObservationOutliers() for key in (VECTOR, *self._floats)}
        self.load({name: part.initial_values() for name, part in self.shared().items()})

    def shared(self) -> dict[str, SharedMoments]:
        sizes = {key: int(np.prod(shape)) for key, shape in self._shapes.items()}
        return {name: SharedMoments(sizes[key]) for name, key in self._keys.items()}

    def pull(self, context: Context) -> dict[str, Arrays]:
        """The shared statistics, as `load` takes them."""
        return {name: context.pull(name) for name in self._keys}

    def load(self, shared: Mapping[str, Arrays]) -> None:
        """Takes on whichever of its statistics `shared` holds."""
        for name in self._keys.keys() & shared.keys():
            key, moments = self._keys[name], Moments(**shared[name])
            self._mean[key] = moments.mean.astype(np.float32).reshape(self._shapes[key])
            scale = PIXEL_SCALE if key != VECTOR else 1.0
            if key == VECTOR and moments.total > 1:
                scale = (moments.squares / moments.total + 1e-8) ** -0.5
            elif key in self._floats:
                variance = moments.squares.mean() / max(moments.total, 1) + moments.mean.var()
                scale = FLOAT_SPREAD / variance**0.5 if variance else 1.0
            self._scale[key] = np.asarray(scale, np.float32)

    def learn(self, context: Context, observation: Arrays) -> None:
        """Adds arrays of [T, N, ...] to the shared statistics, and takes on the result."""
        rows = {}
        if VECTOR in observation:
            rows[VECTOR] = observation[VECTOR].reshape(-1, observation[VECTOR].shape[-1])
        if self._batches < 2 * BACKGROUND_PERIOD or self._batches % BACKGROUND_PERIOD == 0:
            latest = {key: observation[key][-1] for key in self._shapes.keys() - {VECTOR}}
            rows |= {key: images.reshape(len(images), -1) for key, images in latest.items()}
        self._batches += 1
        if VECTOR in rows:
            rows[VECTOR] = self._believed(context, VECTOR, rows[VECTOR])
        for key in rows.keys() & self._floats:  # any one pixel may seldom be lit
            peaks = np.abs(rows[key]).max(axis=1, keepdims=True)
            rows[key] = rows[key][(self._believed(context, key, peaks) == peaks)[:, 0]]
        for name, key in self._keys.items():
            if key in rows:
                self.load({name: context.observe(name, rows[key])._asdict()})

    def statistics_of(self, observation: Arrays) -> dict[str, Arrays]:
        """Of arrays of [N, ...] alone, as `load` takes them."""
        rows = {n: observation[k].reshape(len(observation[k]), -1) for n, k in self._keys.items()}
        return {name: Moments.of(each)._asdict() for name, each in rows.items()}

    def tamed(self, observation: Arrays) -> Arrays:
        """For a replay, which would otherwise bring a wild reading back again and again."""
        if VECTOR not in observation:
            return observation
        return observation | {VECTOR: self.outliers[VECTOR].tamed(observation[VECTOR])}

    def _believed(self, context: Context, key: str, rows: np.ndarray) -> np.ndarray:
        believed = self.outliers[key].without(rows)
        if believed is not rows and (wild := self.outliers[key].tamed(rows) != rows).any():
            row, column = np.argwhere(wild)[0]
            context.warn(
                "observation_outlier",
                f"An observation had the value {rows[row, column]:g} "
                f"{step_of(context, row, len(rows))}, far beyond all before it. Such outliers are "
                "kept out of the running statistics, unless they become common.",
            )
        return believed

    def statistics(self) -> tuple[Arrays, Arrays]:
        """The present ones, for a graph that takes them as arguments."""
        return dict(self._mean), dict(self._scale)

    def in_graph(self, observation: Tensors, statistics: Any = None) -> Tensors:
        """The same as a call, with these `statistics`, or with the present ones as constants."""
        result, (means, scales) = dict(observation), statistics or self.statistics()
        for key, mean in means.items():
            scaled = (tf.cast(observation[key], tf.float32) - mean) * scales[key]
            result[key] = tf.clip_by_value(scaled, -CLIP, CLIP) if key == VECTOR else scaled
        return result

    def __call__(self, observation: Arrays) -> Arrays:
        result = dict(observation)
        for key, mean in self._mean.items():
            result[key] = array = aligned_copy(observation[key], np.float32)
            array -= mean
            array *= self._scale[key]
            if key == VECTOR:
                array.clip(-CLIP, CLIP, out=array)
        return result


def step_of(context: Context, index: int, count: int) -> str:
    """When one of the latest `count` steps was taken, for a message."""
    return f"at about step {max(context.env_steps - count, 0) + index + 1:,}"
