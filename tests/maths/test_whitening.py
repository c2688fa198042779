import functools
import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.networks.compiled import Compiled
from rl_suite.networks.flat import FlatWeights, is_finite
from rl_suite.networks.whitening import Whitening, axes_of
from rl_suite.runtime.ps.counters import Counters
from rl_suite.runtime.ps.store import Store
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.training.shared import SharedWeights

SHAPES = [(3, 3, 2, 4), (4,), (400, 5), (5,), (5, 1), ()]
SIZES = [int(np.prod(shape)) for shape in SHAPES]


@functools.cache
def traced(shapes, power):
    whitening = Whitening(shapes, power)
    state = [tf.Variable(np.zeros(whitening.state_size, "f")) for _ in range(2)]
    return Compiled(lambda gradient, count: whitening(gradient, count, *state)), state


def whitener(shapes, power):
    """A function of one gradient after another. It ends any earlier one like it."""
    (call, state), counts = traced(tuple(shapes), power), itertools.count(1)
    for variable in state:
        variable.assign(0 * variable)
    return lambda gradient: call(gradient, np.int64(next(counts)))


def gradients(seed, count):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((count, sum(SIZES)), np.float32) + rng.random(sum(SIZES), np.float32)


def test_a_strong_direction_gives_way_to_a_weak_one():
    """On both axes C is diag(9, 1), which over its mean and damped is diag(1.83, 0.23)."""
    result = whitener([(2, 2)], power=0.5)(np.float32([3, 0, 0, 1]))
    wanted = np.array([3 / 1.83, 0, 0, 1 / 0.23])
    assert result == pytest.approx(wanted * 10**0.5 / np.linalg.norm(wanted), rel=1e-4)


def test_three_axes_are_whitened_as_their_kronecker_product_would():
    kernel = np.random.default_rng(0).standard_normal((3, 3, 40, 2), np.float32)
    cube, whole = kernel.reshape(9, 40, 2), np.eye(1)
    for rule in ("ajk,bjk->ab", "iak,ibk->ab", "ija,ijb->ab"):
        moment = np.einsum(rule, cube, cube)
        damped = moment * len(moment) / moment.trace() + 0.03 * np.eye(len(moment))
        whole = np.kron(whole, damped)
    wanted = np.linalg.solve(whole, kernel.ravel())
    wanted *= np.linalg.norm(kernel) / np.linalg.norm(wanted)
    assert whitener([kernel.shape], power=1)(kernel.ravel()) == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(
    ("shape", "channels", "axes"),
    [
        ((4, 4, 16, 32), 16, (256, 32)),
        ((4, 4, 32, 64), 7, (16, 32, 64)),
        ((2592, 128), 32, (81, 32, 128)),
        ((1000, 128), 32, (1000, 128)),
        ((1024, 128), 0, (1024, 128)),
    ],
)
def test_many_inputs_are_split_into_places_and_channels(shape, channels, axes):
    assert axes_of(shape, channels) == axes


@given(st.integers(0, 1000), st.sampled_from([0.1, 0.4, 1]), st.sampled_from([1e-12, 1, 1e12]))
def test_each_part_keeps_its_length_and_still_leads_downhill(seed, power, scale):
    whitening = whitener(SHAPES, power)
    for gradient in gradients(seed, 3) * np.float32(scale):
        parts = (np.split(each, np.cumsum(SIZES)[:-1]) for each in (gradient, whitening(gradient)))
        for shape, before, after in zip(SHAPES, *parts, strict=True):
            assert np.linalg.norm(after) == pytest.approx(np.linalg.norm(before), rel=1e-3, abs=0)
            assert before @ after > 0
            assert len(shape) > 1 or (before == after).all()


@pytest.mark.parametrize("odd", [np.nan, np.inf, 1e30, 0])
def test_an_odd_gradient_passes_through_and_spoils_no_later_one(odd):
    (good,) = gradients(0, 1)
    wanted = whitener(SHAPES, 0.4)(good)
    whitening = whitener(SHAPES, 0.4)
    assert is_finite({"result": whitening(np.full(sum(SIZES), odd, "f"))}) == (odd == 0)
    assert whitening(good) == pytest.approx(wanted)


@pytest.mark.parametrize("shards", [1, 3])
def test_it_is_an_update_s_mean_that_is_whitened_whoever_sent_its_parts(shards):
    layer = keras.layers.Dense(2, kernel_initializer="zeros", use_bias=False)
    layer.build((None, 2))
    sgd = OptimizerSettings(name="sgd", momentum=0, decay=0, epsilon=1)
    declared = {"agent": SharedWeights({"net": FlatWeights(layer)}, sgd, batch=2, whitening=0.5)}
    store = Store(declared, [None] * shards, 1, restore=lambda fresh: (fresh, Counters()))
    for part in ([6, 5, 0, 0], [0, -5, 0, 2]):
        values = store.offer("agent", {"net": np.float32(part)}, {"net": 1}, 0, 1)
    assert -values["net"] == pytest.approx(whitener([(2, 2)], 0.5)(np.float32([3, 0, 0, 1])))
    assert store.snapshot()["agent"]["net.covariances"] == pytest.approx([0.9, 0, 0, 0.1] * 2)
