"""A loaded policy's model, values and probabilities, on tasks whose answers are known."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces
from harness import job_for, probe, train

import rl_suite
from rl_suite.deploy.policy import NetworkPolicy
from rl_suite.envs.spaces import ActionCodec
from rl_suite.runtime.agents import build_algorithm

CUES = np.float32([[-1], [1]])


def untrained(*overrides):
    job = job_for(*overrides)
    return NetworkPolicy(build_algorithm(job.config, job.spec), job.config.env, job.config)


def test_values_are_in_the_environment_s_units_and_the_model_is_the_one_that_acts():
    small = ("algo.unroll=4", "algo.lr=1e-2", "env.reward_scale=50", "total_steps=8000")
    policy = rl_suite.load_policy(train(*probe("SeenReward"), *small))
    assert policy.value(CUES) == pytest.approx([-1, 1], abs=0.1)
    assert policy.probabilities(CUES[0], action_mask=[0, 1]).tolist() == [0, 1]
    assert np.exp(policy.log_probability(CUES, [0, 1])) == pytest.approx(
        policy.probabilities(CUES).diagonal()
    )
    with pytest.raises(rl_suite.Refusal, match="no Q function"):
        policy.q_value(CUES[0], 1)
    with pytest.raises(ValueError, match="does not fit Discrete"):
        policy.log_probability(CUES[0], 2)

    model, cues = policy.model, tf.constant(CUES)
    assert isinstance(model, keras.Model)
    assert model.predict(CUES, verbose=0)["value"] == pytest.approx(policy.value(CUES))
    with tf.GradientTape() as tape:
        tape.watch(cues)
        value = model(cues)["value"]
    assert np.abs(tape.gradient(value, cues)).max() > 0
    model.actor_critic.policy.dense.bias.assign([0, 50])
    assert policy.act(CUES)[0].tolist() == [1, 1]


def test_q_values_are_the_trained_critic_s():
    quick = ("algo.warmup_steps=256", "algo.batch_size=32", "network.hidden=[32]", "algo.lr=1e-2")
    overrides = (*probe("SeenReward", continuous=True), "env.reward_scale=0.01", "algo=ddpg")
    policy = rl_suite.load_policy(train(*overrides, *quick, "total_steps=800"))
    assert policy.q_value(CUES, [[0.5], [-0.5]]) == pytest.approx([-1, 1], abs=0.1)
    assert policy.value(CUES[1]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("algo", "low", "high"), [("ppo", -9, 16), ("sac", 2, 5)])
def test_a_density_adds_up_to_1_in_the_environment_s_units(algo, low, high):
    policy = untrained(*probe("Target", low=2, high=5), f"algo={algo}")
    actions = np.linspace(low, high, 4001)
    density = np.exp(policy.log_probability(np.zeros((4001, 1)), actions[:, None]))
    assert np.trapezoid(density, actions) == pytest.approx(1, abs=2e-3)
    with pytest.raises(rl_suite.Refusal, match="log_probability gives the density"):
        policy.probabilities([0])


def test_feudal_s_value_is_the_manager_s_which_has_no_intrinsic_reward():
    policy = untrained(*probe("Bandit"), "algo=feudal")
    before = policy.value(CUES)
    policy.model.feudal.values[0].bias.assign_add([3])
    assert policy.value(CUES) == pytest.approx(before + 3)


def test_encoding_an_action_undoes_decoding_it():
    parts = {"a": spaces.Box(2, 5, (2, 1)), "b": spaces.Discrete(3, start=-1)}
    space = spaces.Dict(parts | {"c": spaces.Tuple([spaces.MultiBinary(2)])}, seed=0)
    codec, actions = ActionCodec(space, rescale=True), [space.sample() for _ in range(20)]
    for before, after in zip(actions, codec.decode(codec.encode(actions)), strict=True):
        assert spaces.flatten(space, after) == pytest.approx(spaces.flatten(space, before))
