from itertools import pairwise

import keras
import numpy as np
import pytest
from harness import refusal
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.networks.flat import FlatWeights
from rl_suite.networks.soap import MOST_INPUTS, TURN_PERIOD, is_time_to_turn
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.training.optimizer import Optimizer
from rl_suite.training.shared import SharedWeights


def descent(inputs, name="soap", start=0.0, **settings):
    """For one unit's kernel and bias: a function from a gradient to the weights after its step."""
    layer = keras.layers.Dense(1)
    layer.build((None, inputs))
    settings = {"momentum": 0.9, "decay": 0.99, "epsilon": 1e-4} | settings
    shared = SharedWeights({"net": FlatWeights(layer)}, OptimizerSettings(name=name, **settings))
    first = shared.initial_values() | {"net": np.full(inputs + 1, start, "f")}
    optimizer = Optimizer(shared, first)

    def given_gradient(values, gradient):
        return {"net": gradient}, {}

    def step(gradient, lr=0.1):
        optimizer.step(given_gradient, np.float32(gradient), {"net": lr})
        return optimizer.values()["net"]

    return step


def test_the_first_step_is_adams_and_later_ones_go_along_the_gradients_own_axis():
    step = descent(2, momentum=0, decay=0, weight_decay=0)
    first = step([3, 4, -7])
    assert first == pytest.approx([-0.1, -0.1, 0.1], rel=1e-3)
    assert step([3, 4, -7]) - first == pytest.approx([-0.06, -0.08, 0.1], abs=1e-3)


def test_kernels_decay_and_biases_do_not():
    assert descent(2, start=1.0, weight_decay=0.1)([0, 0, 0], lr=0.5) == pytest.approx(
        [0.95, 0.95, 1]
    )


def test_a_kernel_with_too_many_inputs_takes_adams_steps():
    soap, adam = (
        descent(MOST_INPUTS + 1, weight_decay=0, epsilon=1e-12),
        descent(MOST_INPUTS + 1, "adam", epsilon=1e-12),
    )
    for gradient in np.random.default_rng(0).normal(size=(5, MOST_INPUTS + 2)):
        assert soap(gradient) == pytest.approx(adam(gradient), abs=1e-3)


def test_correlated_inputs_are_fitted_far_sooner_than_by_adam():
    rng, errors = np.random.default_rng(0), {}
    axes, wanted = np.linalg.qr(rng.normal(size=(8, 8)))[0], rng.normal(size=8)
    batches = rng.normal(size=(300, 32, 8)) * np.logspace(0.5, -1.5, 8) @ axes.T
    for name, more in {"adam": {}, "soap": {"weight_decay": 0}}.items():
        step, kernel = descent(8, name, decay=0.9, epsilon=1e-8, **more), np.zeros(8)
        for inputs, lr in zip(batches, np.linspace(0.1, 0, 300), strict=True):
            kernel = step([*inputs.T @ inputs @ (kernel - wanted), 0], lr)[:8]
        errors[name] = np.linalg.norm(kernel - wanted)
    assert errors["soap"] < errors["adam"] / 4


def test_a_nan_spoils_the_weights_but_raises_nothing():
    assert np.isnan(descent(2)([np.nan, 1, 1])[0])


@given(st.lists(st.integers(1, 40), min_size=100, max_size=200))
def test_the_axes_are_renewed_often_but_not_at_every_call(sizes):
    counts = np.cumsum([0, *sizes]).tolist()
    turns = [b for a, b in pairwise(counts) if is_time_to_turn(a, b)]
    assert turns[0] == sizes[0] and max(np.diff([*turns, counts[-1]])) < TURN_PERIOD + 40
    assert len(turns) <= 9 + counts[-1] // TURN_PERIOD


@pytest.mark.parametrize("algo", ["algo=a3c", "algo=ddpg algo.asynchronous=true"])
def test_a_run_with_no_learner_is_refused(algo, capsys):
    words = "env=pendulum", *algo.split(), "algo.optimizer.name=soap"
    assert "soap needs a learner" in refusal(capsys, *words)
