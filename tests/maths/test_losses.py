import math

import numpy as np
import pytest
import tensorflow as tf

from rl_suite.losses.actor_critic import (
    barrier_weight,
    bounds_loss,
    entropy_loss,
    policy_gradient_loss,
    value_loss,
)
from rl_suite.losses.q_learning import td_error
from rl_suite.networks.distributions import Categorical


def loss_and_gradients(loss, *values):
    variables = [tf.Variable(value, dtype=tf.float32) for value in values]
    with tf.GradientTape() as tape:
        result = loss(*variables)
    gradients = tape.gradient(result, variables)
    return float(result), [None if g is None else g.numpy().tolist() for g in gradients]


def test_the_policy_gradient_raises_what_was_advantageous_and_spares_the_advantage():
    assert loss_and_gradients(policy_gradient_loss, [-1, -2], [2, -4]) == (-3, [[-1, 2], None])


def test_the_value_moves_to_its_target_and_the_target_stays():
    assert loss_and_gradients(value_loss, [1, 1], [3, 0]) == (2.5, [[-2, 1], None])


def test_descending_the_entropy_loss_evens_the_policy_out():
    def loss(logits):
        return entropy_loss(Categorical(logits, (2,)).entropy())

    assert loss_and_gradients(loss, [0, 0])[0] == pytest.approx(-math.log(2))
    # For p = (3/4, 1/4), d(-H)/d(logit) = +-p(1 - p) log 3.
    slope = 3 / 16 * math.log(3)
    assert loss_and_gradients(loss, [math.log(3), 0])[1] == [pytest.approx([slope, -slope])]


@pytest.mark.parametrize(("entropies", "slope"), [([1.49, 0.49], -1), ([0.0, 0.02], -50)])
def test_the_barrier_pushes_harder_as_the_entropy_runs_out(entropies, slope):
    def loss(entropy):
        return barrier_weight(2.0, entropy) * entropy_loss(entropy)

    assert loss_and_gradients(loss, entropies)[1] == [pytest.approx([slope, slope])]


def test_only_a_mean_outside_its_bounds_is_pulled_back():
    def loss(mean):
        return bounds_loss(mean, (-1.0, 0.0, -math.inf), (1.0, 2.0, math.inf))

    # The first step is outside by 2 and by 1, and the second is inside.
    means = [[3, -1, 9], [1, 0.5, -9]]
    assert loss_and_gradients(loss, means) == (2.5, [[[2, -1, 0], [0, 0, 0]]])


def test_the_td_target_bootstraps_unless_terminated_and_gets_no_gradient():
    def loss(q_tm1, r_t, q_t):
        return tf.reduce_mean(td_error(q_tm1, r_t, tf.constant([0.9, 0]), q_t) ** 2)

    # The targets are 10 and 1.
    assert loss_and_gradients(loss, [0, 0], [1, 1], [10, 10]) == (50.5, [[-10, -1], None, None])


@pytest.mark.parametrize(
    "loss",
    [policy_gradient_loss, value_loss, lambda q, r: td_error(q, r, r, r)],
)
def test_shapes_that_would_broadcast_are_refused(loss):
    with pytest.raises(ValueError, match="one shape"):
        loss(np.zeros((3, 1)), np.zeros(3))
