import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, probe

from rl_suite.losses.feudal import cosine, intrinsic_reward, manager_loss

TINY = (*probe("Memory"), "algo=feudal", "algo.units=2", "algo.goal_size=4", "algo.horizon=2")


def test_cosines_by_hand_and_of_nothing():
    a = tf.constant([[3.0, 4.0], [1.0, 0.0], [0.0, 0.0]])
    with tf.GradientTape() as tape:
        tape.watch(a)
        found = cosine(a, tf.constant([[1.0, 0.0], [-2.0, 0.0], [1.0, 0.0]]))
    assert found.numpy() == pytest.approx([0.6, -1, 0])
    assert np.isfinite(tape.gradient(found, a)).all()


def test_the_intrinsic_reward_by_hand():
    latents = tf.constant([[[9.0, 9.0], [0.0, 0.0], [3.0, 0.0]]])
    goals = tf.constant([[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]])  # the first is before the episode
    reward = intrinsic_reward(tf.constant([[3.0, 4.0]]), latents, goals)
    assert reward.numpy() == pytest.approx([(0 + 0.6 + 1) / 3])


@pytest.mark.parametrize(
    ("first", "own", "loss", "steered"),
    [
        ([1, 0, 0, 0], [1, 1, 1, 1], -(2 * 0.6 + 5 * 0.8) / 2, [1, 1, 0, 0]),
        ([0, 0, 0, 1], [1, 1, 1, 1], -2 * 0.6, [1, 0, 0, 0]),
        ([0, 0, 0, 0], [0, 1, 1, 1], -5 * 0.8, [0, 1, 0, 0]),
        ([0, 0, 1, 0], [1, 1, 1, 1], 0, [0, 0, 0, 0]),
    ],
)
def test_the_managers_loss_by_hand_moves_only_goals(first, own, loss, steered):
    latents = tf.constant([[0.0, 0.0], [1.0, 1.0], [3.0, 4.0], [5.0, 4.0]])[:, None]
    goals, advantage = tf.tile([[[1.0, 0.0]]], [4, 1, 1]), tf.constant([[2.0], [5], [7], [7]])
    flags = (tf.cast(each, tf.bool)[:, None] for each in (first, own))
    with tf.GradientTape() as tape:
        tape.watch([latents, goals, advantage])
        found, _ = manager_loss(latents, goals, advantage, *flags, horizon=2)
    to_latents, to_goals, to_advantage = tape.gradient(found, [latents, goals, advantage])
    assert float(found) == pytest.approx(loss)
    assert to_latents is None and to_advantage is None
    assert to_goals.numpy().any(axis=(1, 2)).tolist() == steered


def test_no_gradient_flows_from_the_worker_into_the_goals():
    model, seen = agent_for(*TINY).model, {"vector": tf.ones([3, 1, 1])}
    with tf.GradientTape() as tape:
        state = tf.zeros([1, sum(model.state_sizes)])
        levels, _ = model.unroll(seen, tf.zeros([3, 1], tf.bool), state)
        loss = model.policy(levels, levels.goal, seen).log_prob(
            {"discrete": tf.ones([3, 1, 1], "int32")}
        )
    layers = (model.to_goal, model.manager, model.to_latent, model.phi, model.worker)
    gradients = tape.gradient(loss, [layer.kernel.value for layer in layers])
    assert [gradient is None for gradient in gradients] == [True, True, True, False, False]


def test_each_step_updates_the_oldest_slot_alone():
    model = agent_for(*TINY, "algo.dilation=3").model
    slots = tf.range(12.0)[None] / 10
    after = model._dilated_step(tf.ones([1, 4]), slots)[0].numpy()
    output, (_, memory) = model.manager(tf.ones([1, 4]), [slots[:, :2], slots[:, 2:4]])
    assert after == pytest.approx([*slots[0, 4:].numpy(), *output[0].numpy(), *memory[0].numpy()])


def test_the_worker_is_given_the_last_goals_and_an_episode_forgets_everything():
    agent, rng = agent_for(*TINY, "algo.goal_epsilon=1"), np.random.default_rng(0)
    state, decisions = agent.initial_state(1), []
    for step, cue in enumerate([1, -1, 0.5, 1]):
        seen, first = {"vector": np.full((1, 1), cue, "f")}, np.array([step in (0, 3)])
        decisions.append(agent.decide(seen, first, state, rng if step in (1, 2) else None))
        state = decisions[-1].state
    assert (decisions[3].state == decisions[0].state).all()
    assert [bool(each.extra["own_goal"][0]) for each in decisions] == [True, False, False, True]

    latents, goals = np.stack([each.state[0, -16:].reshape(2, 2, 4)[:, 1] for each in decisions], 1)
    assert np.linalg.norm(goals, axis=1) == pytest.approx(1)
    assert decisions[2].extra["goals"][0] == pytest.approx(goals[1] + goals[2])
    expected = np.mean(cosine(latents[2] - latents[:2], goals[:2]))
    rewards = [each.extra["intrinsic_reward"][0] for each in decisions]
    assert (rewards[0], rewards[2]) == pytest.approx((0, expected), abs=1e-5)
