from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, env_for, probe

from rl_suite.algorithms.ppo import restraint_after
from rl_suite.data.rollout import Rollout
from rl_suite.losses.actor_critic import clipped_surrogate_loss
from rl_suite.networks import parts
from rl_suite.runtime.ps.queues import pack, unpack
from rl_suite.training.optimizer import Optimizer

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
    context.raise_peaks = lambda _, own: own
    role = agent.role("actor", context)
    role.collect()
    return agent, role.collect()


def optimizer_of(agent):
    shared = agent.shared()["agent"]
    return Optimizer(shared, shared.initial_values())


SMALL_PPO = ("algo=ppo", *probe("Counting"), "algo.unroll=6", "algo.minibatch_size=12")


def ppo_report(agent, rollout, lr=0):
    sequences = agent.sequences(rollout)
    rows = agent.minibatches(*sequences[0].first.shape, np.random.default_rng(0))
    common = sequences, agent.normalize.statistics(), np.float32(0)
    rates = {"actor_critic": lr}
    return optimizer_of(agent).steps(agent.gradients, rows, rates, len(rows), False, common), rows


@pytest.mark.parametrize(("network", "shape"), [((), (16, 12)), (LSTM, (16, 2))])
def test_ppos_first_ratio_is_1_and_an_epoch_has_each_step_once(network, shape):
    agent, rollout = unrolled(*SMALL_PPO, *network, "algo.normalize_advantages=false")
    advantage, _ = agent.advantages(
        rollout, rollout.value, rollout.reward, rollout.next_value, 0.99
    )
    report, rows = ppo_report(agent, rollout)
    assert (report["kl"], report["clipped"]) == pytest.approx((0, 0), abs=1e-6)
    assert report["policy_loss"] == pytest.approx(-advantage.mean(), rel=1e-4)
    assert rows.shape == shape and sorted(rows[:2].ravel()) == [*range(2 * shape[1])]


def test_ppo_weighs_an_old_step_by_how_likely_its_action_has_become():
    agent, rollout = unrolled(*SMALL_PPO, "algo.minibatch_size=10")
    fresh, _ = agent.sequences(rollout)
    then = rollout.extra["log_prob"] - np.log(np.float32([0.5, 1, 1.5, 9]))
    old, _ = agent.sequences(replace(rollout, extra={"log_prob": then}))
    assert old.log_prob == pytest.approx(fresh.log_prob)
    assert old.advantage.ravel() == pytest.approx(
        np.repeat([0.5, 1, 1.5, 2], 6) * fresh.advantage.ravel(), rel=1e-4
    )


@pytest.mark.parametrize(("gamma", "shift"), [(0.5, 2), (1, 100)])
def test_ppo_solves_for_the_mean_value_unless_an_episode_terminated(gamma, shift):
    agent, rollout = unrolled("algo=ppo", "env=pendulum", "algo.unroll=6", f"algo.gamma={gamma}")
    weights, bias = agent.weights["actor_critic"], agent.model.value.bias
    weights.load(np.zeros_like(weights.read()))
    optimizer, zero = optimizer_of(agent), np.zeros_like(rollout.value)
    rollout = replace(rollout, value=zero, next_value=zero, reward=zero + 1)
    agent.sequences(replace(rollout, terminated=np.eye(6, 4, dtype=bool)))
    assert bias.numpy() == 0
    steps, _ = agent.sequences(rollout)
    assert bias.numpy() == pytest.approx(shift)
    assert steps.target[5] == pytest.approx(1 + gamma * shift)  # the rollout's last step
    optimizer.take_on_networks()
    assert optimizer.values()["actor_critic"].sum() == pytest.approx(shift)


@pytest.mark.parametrize(
    ("before", "excess", "after"),
    [
        (0.5, 1, 0.5),
        (0.5, 1.5**4, 1 / 3),
        (0.5, 1e9, 0.25),
        (0.5, 0, 0.6),
        (1, 0, 1),
        (0.01, 9, 0.01),
    ],
)
def test_the_restraint_on_ppos_rate_by_hand(before, excess, after):
    assert restraint_after(before, excess) == pytest.approx(after)


@pytest.mark.parametrize("std", [0.05, 0.6, 3])
def test_ppos_first_actions_have_the_deviation_that_was_asked_for(std):
    agent = agent_for("algo=ppo", "env=pendulum", f"algo.initial_std={std}")
    decide, first = agent.decider(np.random.default_rng(0)), np.ones(4000, bool)
    drawn = decide(agent.spec.zeros(4000), first, agent.initial_state(4000)).action
    assert drawn["continuous"].std() == pytest.approx(std, rel=0.05)


def test_newer_values_by_hand():
    blank = dict.fromkeys(Rollout.__dataclass_fields__)
    own = {"value": [1, 2, 3], "next_value": [2, 20, 30], "truncated": [False, True, False]}
    rollout = Rollout(**blank | {key: np.array(each) for key, each in own.items()})
    assert rollout.revalued(np.array([5, 7, 9])).next_value.tolist() == [7, 25, 36]


@pytest.mark.parametrize("network", [(), LSTM])
def test_cutting_a_minibatch_into_parts_changes_no_update(network, monkeypatch):
    weights = []
    for count in (1, 5):
        monkeypatch.setattr(parts, "count", count)
        agent, rollout = unrolled(*SMALL_PPO, *network, "algo.optimizer.name=sgd", "algo.epochs=1")
        before = agent.weights["actor_critic"].read()
        ppo_report(agent, rollout, lr=1)
        weights.append(agent.weights["actor_critic"].read() - before)
    assert weights[0].any() and weights[1] == pytest.approx(weights[0], abs=1e-5)


@pytest.mark.parametrize("network", [(), LSTM])
def test_on_policy_impalas_targets_are_those_of_gae_through_ends_limits_and_the_queue(network):
    agent, rollout = unrolled("algo=impala", *probe("Counting"), "algo.unroll=6", *network)
    assert rollout.terminated.any() and rollout.truncated.any()
    batch = unpack(pack(agent.trajectories(rollout))), agent.normalize.statistics(), np.float32(0)
    report = optimizer_of(agent).step(agent.gradients, batch, {"actor_critic": 0})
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
