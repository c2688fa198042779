import math

import numpy as np
import pytest
import tensorflow as tf

from rl_suite.networks.distributions import Categorical, Gaussian, Joint

SEED = tf.constant([1, 2], tf.int64)


def test_the_choices_of_a_categorical_add():
    both = Categorical(tf.math.log([[1.0, 3.0, 1.0, 1.0, 2.0]]), (2, 3))
    assert both.log_prob(tf.constant([[1, 0]])).numpy() == pytest.approx([math.log(3 / 4 / 4)])
    assert both.mode().numpy().tolist() == [[1, 2]]
    assert Categorical(tf.zeros([1, 5]), (2, 3)).entropy().numpy() == pytest.approx([math.log(6)])


def test_samples_follow_the_probabilities_and_the_mask():
    logits = tf.tile(tf.math.log([[1.0, 3.0, 1000.0]]), [20_000, 1])
    masked = Categorical(logits, (3,), mask=tf.constant([True, True, False]))
    counts = np.bincount(masked.sample(SEED)[:, 0], minlength=3)
    assert counts[2] == 0
    assert counts[1] / 20_000 == pytest.approx(0.75, abs=0.01)


def test_huge_and_masked_logits_stay_finite():
    logits = tf.Variable([[1e4, -1e4, 0.0]])
    with tf.GradientTape() as tape:
        policy = Categorical(logits, (3,), mask=tf.constant([[True, True, False]]))
        total = policy.log_prob(tf.constant([[1]])) + policy.entropy()
    assert total.numpy() == pytest.approx([-2e4])
    assert tape.gradient(total, logits).numpy().tolist() == [[-1, 1, 0]]


def test_a_gaussian_by_hand():
    normal = Gaussian(tf.constant([[1.0, 0.0]]), tf.math.log([2.0, 1.0]))
    density = math.exp(-0.5) / (2 * 2 * math.pi)
    assert normal.log_prob(tf.constant([[3.0, 0.0]])).numpy() == pytest.approx([math.log(density)])
    assert normal.entropy().numpy() == pytest.approx([math.log(2 * 2 * math.pi * math.e)])


def test_the_parts_of_an_action_add_and_are_drawn_independently():
    part = Gaussian(tf.zeros([5000, 1]), tf.math.log([2.0]))
    joint = Joint({"a": part, "b": part})
    action = joint.sample(SEED)
    assert np.std(action["a"]) == pytest.approx(2, abs=0.1)
    assert abs(np.corrcoef(action["a"][:, 0], action["b"][:, 0])[0, 1]) < 0.05
    separately = part.log_prob(action["a"]) + part.log_prob(action["b"])
    assert joint.log_prob(action).numpy() == pytest.approx(separately.numpy())
    assert joint.entropy({}).numpy() == pytest.approx(2 * part.entropy().numpy())
