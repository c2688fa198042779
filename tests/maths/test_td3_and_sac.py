"""One ReLU each. An actor's weights are (w, b, w, b), a critic's (w_s, w_a, b, w, b)."""

import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, probe

from rl_suite.data.sampling import Sample
from rl_suite.training.optimizer import Optimizer

TINY = (*probe("Target"), "network.hidden=[1]", "network.layer_norm=false", "algo.gamma=0.5")
STEP = Sample(
    observation={"vector": np.float32([[1]])},
    action=np.float32([[0.5]]),
    reward=np.float32([1]),
    terminated=np.array([False]),
    next_observation={"vector": np.float32([[2]])},
    discount=np.float32([0.5]),
    weight=np.float32([1]),
)
CRITICS = {
    "critic": [1, 2, 0, 1, 0, 1, 0, 0, 3, 0],  # s + 2a, and 3s
    "critic.target": [2, 4, 0, 1, 0, 1, 8, 0, 1, 0],  # 2s + 4a, and s + 8a
}
TD3 = CRITICS | {"actor": [1, 0, 0, 0], "actor.target": [0, 0, 0, 100]}  # mu = 0 and mu' = 1


def gradients(agent, values, *noises):
    batch = tf.nest.map_structure(tf.constant, (STEP, *(np.float32([[n]]) for n in noises)))
    found = agent.gradients({k: tf.constant(v, tf.float32) for k, v in values.items()}, batch)
    return tf.nest.map_structure(np.array, found)


@pytest.mark.parametrize(("noise", "target"), [(0.5, 1 + 8 / 2), (-0.75, 1 + 4 / 2)])
def test_td3_by_hand(noise, target):
    # a' is 1, at the bound, where the first target is lower; or 0.25, where the second is.
    found, report = gradients(agent_for(*TINY, "algo=td3"), TD3, noise)
    assert report["critic_loss"] == pytest.approx((target - 2) ** 2 + (target - 3) ** 2)
    assert found["critic"][[4, 9]] == pytest.approx([2 * (2 - target), 2 * (3 - target)])
    assert found["actor"] == pytest.approx([0, 0, -2, -2])  # the first critic's slope alone


def test_td3s_target_noise_is_clipped():
    many = STEP._replace(action=np.zeros((10_000, 1)))
    _, noise = agent_for(*TINY, "algo=td3").batch(many, np.random.default_rng(0))
    assert (noise.min(), noise.max()) == (-0.5, 0.5) and noise.std() == pytest.approx(0.2, rel=0.05)


def test_td3s_actor_and_targets_move_at_every_second_update():
    agent = agent_for(*TINY, "algo=td3", "algo.tau=0.5", "algo.optimizer.name=adam")
    batches = tf.nest.map_structure(lambda x: x[None], (STEP, np.float32([[0]])))
    rates = {"actor": 0.01, "critic": 0.01}
    start = agent.networks.initial_values() | {k: np.float32(v) for k, v in TD3.items()}
    optimizer = Optimizer(agent.networks, start)
    optimizer.steps(agent.gradients, batches, rates, 1, xla=True)
    once = optimizer.values()
    moved = {key for key in start if (once[key] != start[key]).any()}
    assert moved == {"updates", "critic", "critic.mean", "critic.square"}
    optimizer.steps(agent.gradients, batches, rates, 1, xla=True)
    twice = optimizer.values()
    assert twice["actor"] == pytest.approx([1, 0, 0.01, 0.01], rel=1e-3)  # Adam's first step
    for name in rates:
        halfway = (start[f"{name}.target"] + twice[name]) / 2
        assert twice[f"{name}.target"] == pytest.approx(halfway)


def test_sacs_actor_and_temperature_move_at_every_second_update_and_its_targets_at_each():
    agent = agent_for(*TINY, "algo=sac")
    batches = tf.nest.map_structure(lambda x: x[None], (STEP, *np.float32([[[0.3]], [[0.3]]])))
    start = agent.networks.initial_values() | {k: np.float32(v) for k, v in CRITICS.items()}
    optimizer, moved = Optimizer(agent.networks, start), []
    for _ in range(2):
        optimizer.steps(agent.gradients, batches, dict.fromkeys(agent.weights, 0.01), 1, xla=True)
        now = optimizer.values(agent.networks.weight_keys)
        moved.append({key for key in now if (now[key] != start[key]).any()})
    assert moved[0] == {"critic", "critic.target"}
    assert moved[1] - moved[0] == {"actor", "temperature"}


def test_sac_by_hand():
    agent = agent_for(*TINY, "algo=sac", "algo.entropy=0.25", "algo.target_entropy=-1")
    assert "actor.target" not in agent.networks.initial_values()
    # The policy is tanh of a standard normal, and alpha has doubled to 0.5.
    values = CRITICS | {"actor": [1, 0, 0, 0, 0, 0], "temperature": [np.log(2)]}
    found, report = gradients(agent, values, 0, np.arctanh(0.6))
    at_zero = -np.log(2 * np.pi) / 2
    log_prob_t = at_zero - np.arctanh(0.6) ** 2 / 2 - np.log(1 - 0.6**2)
    target = 1 + 0.5 * (min(4 + 2.4, 2 + 4.8) - 0.5 * log_prob_t)
    assert report["critic_loss"] == pytest.approx((target - 2) ** 2 + (target - 3) ** 2)
    assert report["actor_loss"] == pytest.approx(0.5 * at_zero - min(1, 3))
    # The mean's bias climbs the lower critic, and the spread's climbs the entropy.
    assert found["actor"][4:] == pytest.approx([-2, -0.5 * 7 * (5 / 7) * (2 / 7)], rel=1e-5)
    assert found["temperature"] == pytest.approx([-at_zero + 1])  # too much entropy lowers it


def test_a_squashed_policys_density_adds_up_to_1_and_stays_finite():
    actor = agent_for(*TINY, "algo=sac").actor
    noise = np.linspace(-3, 3, 2001, dtype="f")[:, None]
    action, log_prob = actor({"vector": tf.ones_like(noise)}, tf.constant(noise))
    assert np.trapezoid(np.exp(log_prob), action[:, 0]) == pytest.approx(0.997, abs=0.003)
    assert np.isfinite(actor({"vector": tf.ones([1, 1])}, tf.constant([[1e4]]))[1]).all()
