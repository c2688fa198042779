"""AdamW, the schedules, the GRU and the residual torso."""

import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, job_for, probe
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.errors import Refusal
from rl_suite.networks.optimizers import apply_gradient, slots_of
from rl_suite.networks.residual import Stage
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.schemas.algos.base import Scheduled


@pytest.mark.parametrize(("decay", "expected"), [(0.5, [1.8, -3.8]), (None, [1.898, -3.996])])
def test_adamw_shrinks_weights_apart_from_the_gradient(decay, expected):
    """Adam's first step is the rate, against the gradient's sign."""
    settings = OptimizerSettings(
        name="adamw", momentum=0.9, decay=0.9, epsilon=1e-8, weight_decay=decay
    )
    weights, slots = (
        tf.Variable([2.0, -4]),
        {k: tf.Variable([0.0, 0]) for k in slots_of(settings)},
    )
    gradient = tf.constant([30.0, 0])
    apply_gradient(settings, weights, slots, gradient, 0.1, 1)
    assert weights.numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("shape", "shares"),
    [
        ("constant", [0.01, 0.5, 1, 1, 1]),
        ("linear", [0.01, 0.5, 1, 2 / 3, 0]),
        ("cosine", [0.01, 0.5, 1, 0.75, 0]),
    ],
)
def test_schedules_by_hand(shape, shares):
    algo = job_for(
        "env=cartpole", f"algo.lr_schedule={shape}", "algo.lr_warmup=0.1", "algo.lr=1"
    ).config.algo
    assert [algo.annealed(at)[0] for at in (0, 0.05, 0.1, 0.4, 1)] == pytest.approx(shares)


@given(st.sampled_from(["constant", "linear", "cosine"]), st.floats(0, 0.99), st.floats(0, 1))
def test_a_rate_peaks_where_the_warm_up_ends(shape, warmup, progress):
    schedule = Scheduled(lr=1, anneal_lr=True, lr_schedule=shape, lr_warmup=warmup)
    assert 0 <= schedule.lr_share(progress) <= schedule.lr_share(warmup) == 1


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("algo.optimizer.weight_decay=0.1", "Only the optimisers adamw and soap"),
        ("algo.lr_schedule=cosine algo.anneal_lr=false", "holds the rate constant"),
        ("network=mlp_lstm network.gru=8", "an LSTM already"),
        ("algo=sac network=mlp_gru", "cannot train"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(overrides, cause):
    with pytest.raises(Refusal, match=cause):
        job_for("env=pendulum", *overrides.split())


def test_a_gru_by_hand_forgets_at_the_start_of_an_episode():
    """With gates at one half and a candidate of 1, the state goes halfway to 1 at each step."""
    trunk = agent_for(*probe("Bandit"), "network.gru=1").model.trunks[0]
    for weight in trunk.cell.weights:
        weight.assign(np.zeros(weight.shape))
    trunk.cell.bias.assign([[0, 0, 20], [0, 0, 0]])
    first = tf.constant([[False], [False], [True]])
    percept, state = trunk.unroll({"vector": tf.zeros([3, 1, 1])}, first, tf.constant([[-1.0]]))
    assert percept.features.numpy().ravel() == pytest.approx([0, 0.5, 0.5])
    assert state.numpy().tolist() == [[0.5]]


def test_a_residual_stage_by_hand_and_the_size_of_the_paper_s_network():
    job = job_for("env=pong", "network=impala")
    stage, image = Stage(job.config.network, 1, 1, 2), tf.constant([[[[1.0], [3]], [[2], [-9]]]])
    stage(image)
    for conv in stage.convs:
        conv.kernel.assign([[[[2.0]]]])
    assert stage(image).numpy().item() == 6 * 5 * 5  # each block adds 4 times its input
    torso = agent_for("env=pong", "network=impala").model.trunks[0].torso
    convs = 9 * (4 * 16 + 4 * 16**2 + 16 * 32 + 9 * 32**2) + 5 * (16 + 32 + 32)
    assert torso.encoders[0].count_params() == convs + (11 * 11 * 32 + 1) * 256
