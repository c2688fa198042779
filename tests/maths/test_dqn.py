"""With kernels of 0, a network's values are the biases of its head."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, probe

from rl_suite.data.sampling import Sample
from rl_suite.losses.q_learning import quantile_loss
from rl_suite.networks.action_values import JointActions

PLAIN = (
    *(*probe("Masked"), "algo=dqn", "network.hidden=[1]", "network.layer_norm=false"),
    *("algo.double=false", "algo.dueling=false", "algo.quantiles=1"),
    "algo.munchausen.enabled=false",
)


def weights(*biases):
    return tf.constant([0, 0, *(0 for _ in biases), *biases], tf.float32)


def seen(*allowed):
    return {"vector": np.ones((1, 1), "f"), "action_mask": np.array([allowed], bool)}


def one_step(allowed=(1, 1, 1), discount=0.5, weight=1):
    """Action 0 paid 1."""
    numbers = [np.float32([x]) for x in (1, discount, weight)]
    step = (seen(1, 1, 1), np.int32([[0]]), numbers[0], [False], seen(*allowed), *numbers[1:])
    return Sample(*(tf.nest.map_structure(tf.constant, x) for x in step))


@pytest.mark.parametrize(
    ("option", "allowed", "discount", "target"),
    [
        ("algo.double=false", (1, 1, 1), 0.5, 1 + 8 / 2),
        ("algo.double=false", (1, 1, 0), 0.5, 1 + 4 / 2),
        ("algo.double=true", (1, 1, 1), 0.5, 1 + 4 / 2),
        ("algo.double=true", (1, 0, 1), 0.5, 1 + 2 / 2),
        ("algo.munchausen.enabled=true", (0, 0, 0), 0, 1 - 0.9),  # the bonus is at its floor
    ],
)
def test_targets_heed_the_mask_and_get_no_gradient(option, allowed, discount, target):
    agent, values = agent_for(*PLAIN, option), {"q": weights(3, 5, 0), "q.target": weights(2, 4, 8)}
    found, report = agent.gradients(values, one_step(allowed, discount, weight=0.25))
    assert report["errors"].numpy() == pytest.approx([target - 3])
    slope = 0.25 * np.clip(3 - target, -1, 1)
    assert found["q"].numpy() == pytest.approx([0, 0, 0, 0, 0, slope, 0, 0])


def test_a_munchausen_target_by_hand():
    own = ("enabled=true", "temperature=1", "weight=0.5", "floor=-9")
    agent = agent_for(*PLAIN, *(f"algo.munchausen.{word}" for word in own))
    values = {"q": weights(0, 0, 0), "q.target": weights(*np.log([1, 3, 4]))}
    # The action had probability 1/8, and the soft value of the two allowed is log(1 + 3).
    expected = 1 + 0.5 * np.log(1 / 8) + 0.5 * np.log(4)
    assert agent.gradients(values, one_step((1, 1, 0)))[1]["errors"].numpy() == pytest.approx(
        [expected]
    )


def test_the_quantile_loss_by_hand():
    z, target = tf.Variable([[0.0, 2]]), tf.Variable([[0.5, 4]])
    with tf.GradientTape() as tape:
        loss = quantile_loss(z, target)
    # At 1/4 the errors are 0.5 and 4. At 3/4 they are -1.5, which counts 1/4, and 2.
    assert loss.numpy() == pytest.approx([((0.125 + 3.5) / 4 + 1 / 4 + 1.5 * 3 / 4) / 2])
    slopes, to_target = tape.gradient(loss, [z, target])
    assert slopes[0].numpy() == pytest.approx([-(0.5 + 1) / 8, (1 - 3) / 8]) and to_target is None
    with pytest.raises(ValueError, match="one shape"):
        quantile_loss(z, target[:, :1])


def test_dueling_advantages_have_a_mean_of_zero_in_each_quantile():
    agent = agent_for(*PLAIN, "algo.dueling=true", "algo.quantiles=2")
    found = agent.q.call(weights(10, 20, 1, 0, 2, 0, 6, 3), {"vector": tf.ones([1, 1])})
    assert found[0].numpy().tolist() == [[8, 19], [9, 19], [13, 22]]


def test_neither_a_greedy_nor_a_random_action_is_masked():
    agent = agent_for(*PLAIN)
    agent.q.load(weights(0, 1, 9).numpy())
    many = {key: array.repeat(4000, axis=0) for key, array in seen(1, 1, 0).items()}
    action = agent.epsilon_greedy(many, 0.5, np.random.default_rng(0))
    assert np.bincount(action[:, 0]) / 4000 == pytest.approx([1 / 4, 3 / 4], abs=0.02)


def test_a_combination_of_choices_is_allowed_if_each_is():
    actions = JointActions((2, 3))
    assert actions.number(tf.constant(actions.choices)).numpy().tolist() == list(range(6))
    masked = actions.masked(tf.zeros([1, 6]), {"action_mask": tf.constant([[0, 1, 1, 0, 1]]) > 0})
    assert actions.choices[masked[0] == 0].tolist() == [[1, 0], [1, 2]]


@pytest.mark.parametrize(("steps", "expected"), [(50, [0.75, 0.5625]), (999, [0.5, 0.125])])
def test_each_environment_has_its_own_epsilon_whichever_actor_holds_it(steps, expected):
    own = (f"algo.epsilon.{word}" for word in ("end=0.5", "spread=2", "steps=100"))
    context = SimpleNamespace(total_envs=5, env_steps=steps)
    explorer = agent_for(*PLAIN, *own).explorer(context, np.array([0, 4]))
    assert explorer.epsilon == pytest.approx(expected)


def test_a_critic_weighs_each_sample_and_discounts_it_by_its_own_length():
    agent = agent_for(
        *probe("Target"),
        "algo=ddpg",
        "network.hidden=[1]",
        "network.layer_norm=false",
        "algo.n_step=2",
    )
    ones = {"vector": tf.ones([2, 1])}
    rewards, discounts, shares = tf.constant([[1.0, 2], [0.25, 0], [1, 0.5]])
    batch = Sample(ones, tf.zeros([2, 1]), rewards, discounts == 0, ones, discounts, shares)
    gradient, report = agent.critic_gradient({"critic": tf.zeros([5])}, batch, tf.fill([2], 8.0))
    assert report["errors"].numpy().tolist() == [3, 2]
    assert (report["critic_loss"], gradient[-1]) == ((9 + 4 / 2) / 2, -(3 + 2 / 2))
