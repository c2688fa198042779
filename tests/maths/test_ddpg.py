import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, probe
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.data.noise import Noise
from rl_suite.data.replay import Replay, Transitions
from rl_suite.data.sampling import Sample
from rl_suite.schemas.algos import NoiseSettings
from rl_suite.training.optimizer import Optimizer


def numbered(numbers):
    column = np.float32(numbers).reshape(-1, 1)
    flags = np.zeros(len(column), bool)
    return Transitions(
        {"vector": column}, column + 0.25, column[:, 0], flags, {"vector": column + 1}
    )


def sampled(numbers):
    ones = np.ones(len(numbers), "f")
    return Sample(*numbered(numbers), discount=ones / 2, weight=ones)


def contents(replay):
    batch = replay.sample((2000,), np.random.default_rng(0))
    assert (batch.observation["vector"][:, 0] == batch.reward).all()
    assert (batch.action[:, 0] == batch.reward + 0.25).all()
    assert (batch.next_observation["vector"][:, 0] == batch.reward + 1).all()
    return sorted(set(batch.reward.tolist()))


@given(st.integers(1, 12), st.integers(1, 12), st.lists(st.integers(1, 15), min_size=1, max_size=5))
def test_a_ring_keeps_the_newest_through_wrapping_and_resizing(capacity, resized, batches):
    replay, total = Replay(capacity, numbered([0])), 0
    for size in batches:
        replay.add(numbered(range(total, total + size)))
        total += size
    assert contents(replay) == list(range(total))[-capacity:]

    loaded = Replay(resized, numbered([0]))
    loaded.load(replay.state())
    loaded.add(numbered([total]))
    assert contents(loaded) == list(range(total + 1))[-min(capacity + 1, resized) :]


def test_replay_leaves_out_nan():
    replay = Replay(10, numbered([0]))
    assert replay.add(numbered([1, np.nan, 3])) == 1
    assert contents(replay) == [1, 3]


@pytest.mark.parametrize(("kind", "kept"), [("ou", 0.85), ("gaussian", 0)])
def test_noise_has_the_right_memory_and_spread(kind, kept):
    noise = Noise(NoiseSettings(kind=kind, sigma=0.2, theta=0.15), (20_000, 1))
    rng, going_on = np.random.default_rng(0), np.zeros(20_000, bool)
    *_, before, after = (noise.sample(going_on, rng)[:, 0] for _ in range(40))
    assert after.std() == pytest.approx(0.2 / np.sqrt(1 - kept**2), rel=0.03)
    assert np.corrcoef(before, after)[0, 1] == pytest.approx(kept, abs=0.03)
    assert noise.sample(~going_on, rng).std() == pytest.approx(0.2, rel=0.03)


@pytest.fixture
def tiny():
    """One ReLU each. The actor's weights are (w, b, w, b), the critic's (w_s, w_a, b, w, b)."""
    network = "network.hidden=[1]", "network.layer_norm=false"
    return agent_for(
        *probe("Target"), "algo=ddpg", *network, "algo.gamma=0.5", "algo.optimizer.name=adam"
    )


VALUES = {
    "actor": [1, 0, 0, 0],  # mu = 0
    "actor.target": [0, 0, 0, 100],  # mu' = 1
    "critic": [1, 2, 0, 1, 0],  # Q = s + 2a
    "critic.target": [2, 4, 0, 1, 0],  # Q' = 2s + 4a
}


def test_the_gradients_by_hand(tiny):
    values = {key: tf.constant(vector, tf.float32) for key, vector in VALUES.items()}
    batch = tf.nest.map_structure(tf.constant, sampled([1]))  # s 1, a 1.25, r 1, s' 2
    gradients, report = tiny.gradients(values, batch)
    # Q = 3.5 and y = 1 + 0.5 (4 + 4) = 5, so the loss is 2.25 and its slope in Q is -3.
    assert float(report["critic_loss"]) == pytest.approx(2.25)
    assert gradients["critic"].numpy() == pytest.approx([-3, -3.75, -3, -10.5, -3])
    # The actor ascends Q, whose slope in the action is 2.
    assert gradients["actor"].numpy() == pytest.approx([0, 0, -2, -2])


@pytest.mark.parametrize(("bias", "slope", "wanted"), [(50, 2, 0), (50, -2, 0.2), (-50, 2, -0.2)])
def test_an_action_at_its_bound_feels_only_a_pull_away_from_it(tiny, bias, slope, wanted):
    values = VALUES | {"actor": [1, 0, 0, bias], "critic": [1, slope, 9, 1, 0]}
    values = {key: tf.constant(vector, tf.float32) for key, vector in values.items()}
    gradients, _ = tiny.gradients(values, tf.nest.map_structure(tf.constant, sampled([1])))
    assert gradients["actor"].numpy()[-1] == pytest.approx(wanted)


def test_the_compiled_loop_equals_one_update_after_another(tiny):
    start = tiny.networks.initial_values() | {k: np.float32(v) for k, v in VALUES.items()}
    rates = {"actor": 0.01, "critic": 0.02}
    batches = [sampled([1, 2]), sampled([3, 0]), sampled([2, 2])]
    variables = {key: tf.Variable(array) for key, array in start.items()}
    for batch in batches:
        current = {key: variable.read_value() for key, variable in variables.items()}
        gradients, _ = tiny.gradients(current, tf.nest.map_structure(tf.constant, batch))
        tiny.networks.update(variables, gradients, rates)

    stacked = tf.nest.map_structure(lambda *arrays: np.stack(arrays), *batches)
    optimizer = Optimizer(tiny.networks, start)
    optimizer.steps(tiny.gradients, stacked, rates, 3, xla=True)
    found = optimizer.values()
    assert tiny.weights["critic"].read() == pytest.approx(found["critic"])
    for key, variable in variables.items():
        assert found[key] == pytest.approx(variable.numpy(), rel=1e-4, abs=1e-6), key


def test_the_compiled_loop_can_stop_early(tiny):
    start = tiny.networks.initial_values() | {k: np.float32(v) for k, v in VALUES.items()}
    optimizer, rates = Optimizer(tiny.networks, start), {"actor": 1, "critic": 1}
    batches = tf.nest.map_structure(lambda *arrays: np.stack(arrays), sampled([1]), sampled([3]))
    report = optimizer.steps(tiny.gradients, batches, rates, count=1, xla=True)
    assert (optimizer.values()["updates"], report["critic_loss"]) == (1, pytest.approx(2.25))
