"""Each fast path against the plain computation that it stands for."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, env_for, probe

from rl_suite.algorithms.a3c import A3C
from rl_suite.data.alignment import aligned_copy
from rl_suite.data.rollout import Collector
from rl_suite.networks.activations import remembered
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.torso import Torso
from rl_suite.specs import MASK


def shaken(*overrides):
    """An agent whose heads, like its other layers, are far from zero."""
    agent, rng = agent_for(*overrides), np.random.default_rng(0)
    for weights in agent.weights.values():
        vector = weights.read()
        weights.load(vector + rng.normal(0, 0.05, vector.shape).astype(np.float32))
    return agent


@pytest.mark.parametrize("count", [1, 3])
def test_a_remembered_layer_gives_what_keras_does(count):
    images = np.random.default_rng(0).integers(256, size=(count, 6, 6, 2), dtype=np.uint8)
    shared = {"activation": "elu", "bias_initializer": "random_normal"}
    conv, dense = keras.layers.Conv2D(3, 3, 2, "same", **shared), keras.layers.Dense(3, **shared)
    for layer, inputs in ((conv, images), (dense, images.reshape(count, -1))):
        found = remembered(layer, tf.constant(inputs))
        np.testing.assert_allclose(found, layer(inputs / 255), atol=1e-5)


@pytest.mark.parametrize(
    ("overrides", "num_envs", "layers"),
    [
        ("env=pong", 3, 4),
        ("env=pong network=nips", 2, 3),
        ("env=pong network=universe_lstm", 1, 4),
        ("env=pong network.activation=tanh", 2, 4),
        ("env=pong network.activation=silu network.dense_norm=null", 2, 0),
        ("env=sc2_sim algo=feudal network=fully_conv", 2, 5),
    ],
)
def test_the_acting_pass_s_activations_give_the_same_gradient(overrides, num_envs, layers):
    agent, env = shaken(*overrides.split()), env_for(*overrides.split(), num_envs=num_envs)
    decide = agent.decider(np.random.default_rng(0))
    rollout = Collector(env, decide, agent.initial_state(num_envs)).collect(3)
    assert len(rollout.activations) == layers

    def gradient(activations):
        (vector,) = agent.learn(replace(rollout, activations=activations), 0.01)[0].values()
        return vector

    afresh = gradient({})
    assert np.linalg.norm(gradient(rollout.activations) - afresh) < 1e-3 * np.linalg.norm(afresh)
    if layers:  # and they are what it reads
        assert not np.allclose(gradient({k: a / 2 for k, a in rollout.activations.items()}), afresh)


def test_normalised_features_stay_the_same_as_the_weights_grow():
    agent = shaken("env=pong", "network.activation=tanh", "network.dense_norm=0.5")
    (encoder,) = agent.model.trunks[0].torso.encoders
    frames = tf.constant(np.random.default_rng(0).normal(size=(3, 84, 84, 4)), tf.float32)
    before = encoder(frames).numpy()
    for weight in encoder.dense.weights:
        weight.assign(10 * weight)
    np.testing.assert_allclose(encoder(frames), before, atol=1e-3)
    sums = np.arctanh(before)
    np.testing.assert_allclose(
        [sums.mean(axis=1), sums.std(axis=1)], [[0] * 3, [0.5] * 3], atol=1e-3
    )


class Renamed(A3C):
    pass


class Learns(A3C):
    def learn(self, rollout, entropy_weight):
        return super().learn(rollout, entropy_weight)


class LearnsAndDeclares(Learns):
    keeps_activations = True


class Child(LearnsAndDeclares):
    pass


class Acts(A3C):
    def forward(self, *step):
        return super().forward(*step)


class Declines(A3C):
    keeps_activations = acts_in_numpy = False


class RenamedTorso(Torso):
    pass


class NoisyTorso(Torso):
    def call(self, observation, action=None):
        return super().call(observation, action) + 1


@pytest.mark.parametrize(
    ("group", "name", "keeps", "in_numpy"),
    [
        ("algo", "Renamed", True, True),
        ("algo", "Learns", False, True),
        ("algo", "Child", True, True),
        ("algo", "Acts", False, False),
        ("algo", "Declines", False, False),
        ("network", "RenamedTorso", True, True),
        ("network", "NoisyTorso", False, False),
    ],
)
def test_a_subclass_has_the_fast_paths_that_it_cannot_have_broken(group, name, keeps, in_numpy):
    own = f"{group}._target_={__name__}.{name}"
    agent = agent_for("env=pong", own)
    step = (agent.spec.zeros(2), np.ones(2, bool), agent.initial_state(2))
    assert bool(agent.decide(*step, None).activations) == keeps
    assert keeps or name in agent.fast_paths()["keeps_activations"]
    assert bool(agent_for("env=cartpole", own)._in_numpy) == in_numpy


@pytest.mark.parametrize(
    "overrides",
    [
        ["env=cartpole", "network.separate_value=false"],
        ["env=cartpole", "network.layer_norm=true"],
        ["env=pendulum"],
        ["env=pendulum", "network.layer_norm=false"],
        ["env=pong", "network.activation=tanh", "network.subtract_background=false"],
        [
            "env=pong",
            "network.convs=[[4,5,3],[6,2,1]]",
            "network.dense=null",
            "network.frame_size=30",
        ],
        probe("Mixed"),
        [*probe("Mixed"), "network=mlp", "env.wrappers=[gymnasium.wrappers.FlattenObservation]"],
    ],
)
def test_acting_in_numpy_follows_the_network(overrides):
    agent, rng, count = shaken("algo=ppo", *overrides), np.random.default_rng(1), 2000
    observation = agent.spec.zeros(count)
    for part in (observation[key] for key in observation.keys() - {MASK}):
        part[:] = rng.integers(3, size=part.shape) if part.ndim > 2 else rng.normal(size=part.shape)
    if MASK in observation:
        observation[MASK][:] = True
        observation[MASK][: count // 2, 0] = False
    first, state = np.ones(count, bool), agent.initial_state(count)
    agent.decider(rng)
    weights = agent.weights["actor_critic"]
    weights.load(3 * weights.read())  # the next rollout must see this
    fast = agent.decider(rng)(observation, first, state)
    assert agent._in_numpy

    step = {name: part[None] for name, part in agent.normalize(observation).items()}
    policy, value, _ = agent.model.unroll(step, first[None], state)
    log_prob = policy.log_prob({name: part[None] for name, part in fast.action.items()})[0]
    np.testing.assert_allclose(fast.value, value[0], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(fast.extra["log_prob"], log_prob, rtol=1e-4, atol=1e-4)
    # Only draws from the policy itself have a mean surprise that is its entropy.
    assert -np.mean(log_prob) == pytest.approx(np.mean(policy.entropy({})), abs=0.06)


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"env=cartpole network.{key}" for key in ("lstm=4", "vector_layer=4")),
        "env=pong network.padding=same",
        "env=pong network=nature",
        "env=pong network=compact",  # for its normalised layer
    ],
)
def test_other_networks_act_in_tensorflow(overrides):
    assert agent_for(*overrides.split())._in_numpy is None


def test_loaded_weights_do_not_follow_the_callers_array():
    weights = agent_for("env=cartpole").weights["actor_critic"]
    vector = aligned_copy(np.ones_like(weights.read()))
    weights.load(vector)
    vector[:] = 2
    assert set(weights.read()) == {1}


def test_a_compiled_function_sees_each_call_s_arguments_and_variables():
    total = tf.Variable(0.0, dtype=tf.float64)
    call = Compiled(lambda unread, x, empty, kept: (total.assign_add(x), empty, kept))
    for number, expected in ((1, 1), (2, 3)):
        own = np.float64(number)  # a float to Python, which TensorFlow converts in another way
        found = call(np.ones(2), own, np.zeros((3, 0)), np.full(2, number))
        assert (found[0], found[1].shape, found[2].tolist()) == (expected, (3, 0), [number] * 2)
