from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, env_for, probe

from rl_suite.losses.actor_critic import clipped_surrogate_loss
from rl_suite.runtime.ps.queues import pack, unpack

LSTM = ("network=mlp_lstm", "network.lstm=4")


def test_the_clipped_loss_by_hand():
    log_ratio = tf.Variable(tf.math.log([1.5, 1.5, 0.5, 0.5, 1.0]))
    advantage = tf.Variable([2.0, -2.0, 2.0, -2.0, 1.0])
    with tf.GradientTape() as tape:
        loss = clipped_surrogate_loss(log_ratio, advantage, clip=0.2)
    assert float(loss) == pytest.approx(-(2.4 - 3 + 1 - 1.6 + 1) / 5)
    slope, to_advantage = tape.gradient(loss, [log_ratio, advantage])
    assert 5 * slope.numpy() == pytest.approx([0, 3, -1, 0, -1]) and to_advantage is None
    with pytest.raises(ValueError, match="shape"):
        clipped_surrogate_loss(log_ratio[:, None], advantage, 0.2)


def unrolled(*overrides):
    """A shaken agent, and its second rollout, which starts within episodes."""
    agent, rng = agent_for(*overrides, "algo.normalize_returns=false"), np.random.default_rng(0)
    weights = agent.weights["actor_critic"]
    weights.load(weights.read() + rng.normal(0, 0.1, weights.read().size).astype("f"))
    env = env_for(*overrides, num_envs=4)
    context = SimpleNamespace(
        make_envs=lambda _: [env], rng=rng, env_steps=1, is_stopping=False, total_envs=4
    )
    role = agent.role("actor", context)
    role.collect()
    return agent, role.collect()


@pytest.mark.parametrize(("network", "shape"), [((), (1, 12)), (LSTM, (6, 2))])
def test_ppos_first_ratio_is_1_and_an_epoch_has_each_step_once(network, shape):
    agent, rollout = unrolled(
        "algo=ppo", *probe("Counting"), "algo.unroll=6", "algo.minibatch_size=12", *network
    )
    batches = agent.minibatches(rollout, np.random.default_rng(0))
    epoch = [next(batches), next(batches)]
    for batch, state in epoch:
        _, report = agent.gradient(batch, state, np.float32(0))
        assert batch.first.shape == shape
        assert (report["kl"], report["clipped"]) == pytest.approx((0, 0), abs=1e-6)
        assert report["policy_loss"] == pytest.approx(-batch.advantage.mean(), abs=1e-4)
    taken = np.concatenate([batch.action["discrete"].ravel() for batch, _ in epoch])
    assert sorted(taken) == sorted(rollout.action["discrete"].ravel())


@pytest.mark.parametrize("network", [(), LSTM])
def test_on_policy_impalas_targets_are_those_of_gae_through_ends_limits_and_the_queue(network):
    agent, rollout = unrolled("algo=impala", *probe("Counting"), "algo.unroll=6", *network)
    assert rollout.terminated.any() and rollout.truncated.any()
    _, report = agent.learn(unpack(pack(agent.trajectories(rollout))), entropy_weight=0)
    advantage, _ = agent.advantages(
        rollout, rollout.value, rollout.reward, rollout.next_value, 0.99
    )
    assert report["importance"] == pytest.approx(1, abs=1e-4)
    assert report["value_loss"] == pytest.approx((advantage**2).mean(), rel=1e-4)


def test_impalas_trajectory_by_hand():
    column = lambda *values: np.array(values)[:, None]  # noqa: E731
    rollout = SimpleNamespace(
        observation={},
        action={},
        **dict.fromkeys(("first", "reward", "initial_state"), column(1.0, 1, 1, 1, 1)),
        extra={"log_prob": column(0, 0, 0, 0, 0)},
        next_value=column(10, 10, 10, 10, 10),
        terminated=column(False, False, True, True, False),
        truncated=column(False, True, False, True, False),
    )
    rows = agent_for("algo=impala", *probe("Dice"), "algo.gamma=0.9").trajectories(rollout)
    assert rows["reward"][0] == pytest.approx([1, 10, 1, 1, 10])
    assert rows["discount"][0] == pytest.approx([0.9, 0, 0, 0, 0])


def test_a3c_normalises_a_small_workers_advantages_over_an_updates_worth():
    agent = agent_for(*probe("Dice"), "algo.envs_per_update=2")
    found = [agent.mean_and_spread(np.full((3, 1), value), True) for value in (1, 3, 9)]
    assert found == [(1, 0), (2, 1), (6, 3)]
    assert agent.mean_and_spread(np.array([[0, 4]]), True) == (2, 2)
