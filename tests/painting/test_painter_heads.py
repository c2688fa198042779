"""The parts of the painter's network, against plain ways to work out the same."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_suite.envs.painting.marks import Stroke
from rl_suite.networks.pointer import (
    SIGHT_GAIN,
    USUAL_SIGHT,
    Pointer,
    centres,
    sample_point,
    under_stroke,
)
from rl_suite.networks.products import convolve_tiles, join_channels, shrunk
from rl_suite.networks.styles import GAIN, STAGES, VARIATION, Styles
from rl_suite.schemas.networks import PainterSettings

GRID = (8, 8)


def pointer(features=0, **changes):
    fields = {"decoder": [], "aim": None, "path_samples": 1} | changes
    return Pointer(PainterSettings.model_construct(**fields), GRID, features)


def cells_on(start, control, end, stops):
    """The cells that the brush's own curve is in at these values of its parameter."""
    stroke = Stroke(start, control, end, 1, 1, (0, 0, 0))
    x, y = ((np.array([stroke.trace(t, t, 1)[:2] for t in stops]) + 1) * 4).astype(int).T
    return y * 8 + x


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([8, 9, 12]), st.integers(1, 4), st.integers(1, 3))
def test_the_fast_forms_equal_tensorflows_own(seed, size, side, channels):
    pictures = np.random.default_rng(seed).integers(256, size=(2, size, size, channels), dtype="u1")
    pixels = tf.constant(pictures / np.float32(255))
    pooled = tf.nn.avg_pool2d(pixels, side, side, "VALID").numpy()
    assert np.allclose(shrunk(tf.constant(pictures), side), pooled, atol=1e-6)
    assert np.array_equal(join_channels(pixels, -pixels), np.concatenate([pixels, -pixels], 3))
    conv = keras.layers.Conv2D(3, side, side, "same", activation="relu", bias_initializer="ones")
    assert np.allclose(conv(pixels), convolve_tiles(conv, pixels), atol=1e-5)


def test_points_are_drawn_with_their_probabilities():
    chances = np.array([0.05, 0.3, 0.15, 0.4, 0.0, 0.1], "f")
    logits = tf.tile(np.log(chances + 1e-30)[None] + 7, [20_000, 1])
    drawn = sample_point(logits, (2, 3), tf.constant([1, 2], tf.int64))
    assert np.bincount(drawn) / 20_000 == pytest.approx(chances, abs=0.01)


def test_the_aim_starts_as_a_bell_of_its_width_around_the_centre():
    centre = tf.constant(centres(GRID)[[2 * 8 + 5]])
    logits = pointer(aim=1 / 8)(tf.zeros([1, 4]), None, [0 * centre], centre, traced=True)
    assert logits.numpy().reshape(GRID)[2:4, 3:7].tolist() == [
        [-2, -0.5, 0, -0.5],
        [-2.5, -1, -0.5, -1],
    ]


@pytest.mark.parametrize("bent", [False, True], ids=["end", "control"])
def test_sight_looks_along_the_curve_that_the_brush_would_paint(bent):
    rng, stops = np.random.default_rng(0), [0.25, 0.5, 0.75]
    ink, (start, end) = rng.random(64, "f"), rng.uniform(-1, 1, (2, 2)).astype("f")
    head, sight = pointer(1, path_samples=3), tf.constant(ink[None, None])
    points = [tf.constant(each[None]) for each in (start, end)[: 1 + bent]]
    head(tf.zeros([1, 4]), sight, points, points[0], traced=True)
    head.weigh.bias.assign([0, 0, 0, 1 / SIGHT_GAIN])  # only what lies on the stroke counts
    curves = [(start, p, end) if bent else (start, (start + p) / 2, p) for p in centres(GRID)]
    found = head(tf.zeros([1, 4]), sight, points, points[0], traced=True).numpy()[0]
    assert found == pytest.approx([ink[cells_on(*each, stops)].mean() for each in curves])
    assert not head(tf.zeros([1, 4]), sight, points, points[0], traced=False).numpy().any()

    under = under_stroke(sight, [*points, tf.constant(centres(GRID)[[11]])], GRID, 2)
    mean = ink[cells_on(*curves[11], [0.25, 0.75])].mean()
    assert float(under[0, 0]) / SIGHT_GAIN + USUAL_SIGHT == pytest.approx(mean)


@pytest.mark.parametrize("strokes", [3, 7, STAGES])
def test_each_style_has_its_own_habits_for_each_stroke(strokes):
    styles = Styles(count=3, habits=1, variations=0)
    styles.table.assign((100 * np.arange(3)[:, None] + np.arange(STAGES)) / GAIN)
    left = np.arange(strokes, 0, -1, "f")[:, None].repeat(2, 1) / strokes
    lots = tf.constant([[0.0, -1, 2], [0, 1, -2]])
    habits = styles(tf.ones([2, 2]), lots, tf.constant(left)).numpy().round()
    stages = np.arange(strokes) * STAGES // strokes
    assert habits.reshape(strokes, 2).T.tolist() == [[*200 + stages], [*100 + stages]]


def test_noise_moves_a_style_s_habits_along_its_variations():
    styles = Styles(count=1, habits=1, variations=2)
    styles.table.assign(np.repeat([[1, 10, 100]], STAGES, axis=1) / GAIN)
    habits = styles(tf.constant([[0.0, 0, 7], [1, -2, 7]]), tf.zeros([2, 1]), tf.ones([1, 2]))
    assert habits.numpy()[:, 0] == pytest.approx([1, 1 + VARIATION * (10 - 200)])


def test_styles_are_drawn_by_their_favour_which_follows_their_pay():
    styles = Styles(count=3, habits=1, variations=1)
    lots = tf.constant(np.random.default_rng(0).standard_normal((20_000, 3), "f"))
    pay = tf.gather([5.0, 6, 7], styles.drawn(lots))
    with tf.GradientTape() as tape:
        loss = styles.loss(lots, pay)
    assert tape.gradient(loss, styles.favour).numpy() / GAIN == pytest.approx(
        [6**-0.5, 0, -(6**-0.5)], abs=0.01
    )
    styles.favour.assign(np.log([1, 3, 6]) / GAIN)
    assert np.bincount(styles.drawn(lots)) / len(lots) == pytest.approx([0.1, 0.3, 0.6], abs=0.01)
