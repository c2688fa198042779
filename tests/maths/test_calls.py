"""Functions with arguments, and the networks that choose them."""

import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, env_for

from rl_suite.data.rollout import Collector
from rl_suite.networks.distributions import FunctionCall
from rl_suite.networks.heads import MAP_GAIN, PolicyHead
from rl_suite.specs import MASK, Argument, Call

CALL = Call((Argument("queued", (2,)), Argument("point", (2, 4), "screen")), ((), (0,), (0, 1)))
WIDE = ("env=sc2_sim", "env.screen_size=[16,8]", "env.minimap_size=8")
AGENTS = [
    ("network=atari_net",),
    ("network=fully_conv",),
    ("network=fully_conv_lstm",),
    ("network=fully_conv_wide",),
    ("algo=feudal", "algo.units=8", "algo.embedding=4"),
    ("algo=feudal", "algo.units=8", "algo.embedding=4", "network=atari_net"),
]


def test_log_probabilities_and_entropies_add_over_the_arguments_in_use():
    policy = FunctionCall([tf.zeros([3, size]) for size in CALL.sizes], CALL)
    action = tf.constant([[0, 1, 5], [1, 1, 5], [2, 1, 5]])
    assert np.exp(-policy.log_prob(action)) == pytest.approx([3, 3 * 2, 3 * 2 * 8])
    assert np.exp(policy.entropy(action)) == pytest.approx([3, 3 * 2, 3 * 2 * 8])


def test_unused_arguments_and_unavailable_functions_get_no_gradient():
    logits = [tf.random.stateless_normal([1, size], [0, size]) for size in CALL.sizes]
    with tf.GradientTape() as tape:
        tape.watch(logits)
        policy = FunctionCall(logits, CALL, tf.constant([[True, True, False]]))
        action = tf.constant([[1, 0, 3]])
        loss = policy.log_prob(action) + policy.entropy(action)
    function, queued, point = (each[0].numpy() for each in tape.gradient(loss, logits))
    assert (function != 0).tolist() == [True, True, False]
    assert queued.all() and not point.any()


@pytest.mark.parametrize("overrides", AGENTS[1:5], ids=" ".join)
@pytest.mark.usually("network=fully_conv", "feudal")
def test_a_new_agent_is_twenty_times_as_likely_to_click_on_a_thing(overrides):
    agent = agent_for(*WIDE, *overrides)
    seen = {name: part[None] for name, part in env_for(*WIDE).start().items()}
    maps = agent._point_maps(seen, np.ones((1, 1), bool), agent.initial_state(1), None)
    for name in ("screen", "minimap"):
        shown = seen[name].any(axis=-1)
        assert shown.any() and not shown.all()
        assert maps[name][shown] / maps[name][~shown].mean() == pytest.approx(np.exp(3), rel=0.3)


def test_an_unavailable_function_is_never_sampled():
    logits = [tf.tile([[0.0, 1e4, 0.0]], [5000, 1]), tf.zeros([5000, 2]), tf.zeros([5000, 8])]
    policy = FunctionCall(logits, CALL, tf.constant([True, False, True]))
    action = policy.sample(tf.constant([1, 2])).numpy()
    assert len({tuple(row) for row in action}) == 2 * 2 * 8  # and the entries are independent
    assert 1 not in action[:, 0] and 1 not in policy.mode()[:, 0]


def test_a_bright_pixel_is_chosen_at_its_own_x_and_y():
    head, planes = PolicyHead({"call": CALL}, reads_planes=True), np.zeros((1, 2, 4, 1), "f")
    planes[0, 1, 2] = 1
    head.distribution(tf.zeros([1, 1]), planes=tf.constant(planes))
    head.pointer.kernel.assign([[50.0]])
    policy = head.distribution(tf.zeros([1, 1]), planes=tf.constant(planes))
    assert policy.mode()["call"][0, 2] == 1 * 4 + 2
    assert policy.point_maps()["point"].numpy() == pytest.approx(planes[..., 0])


@pytest.mark.parametrize(("network", "sees"), [("fully_conv", False), ("fully_conv_wide", True)])
def test_only_coarse_planes_tell_a_point_of_a_unit_ten_pixels_away(network, sees):
    torso = agent_for("env=sc2_sim", f"network={network}").model.trunks[0].torso
    seen = {"screen": np.zeros((2, 32, 32, 7), "f"), "minimap": np.zeros((2, 32, 32, 5), "f")}
    seen["screen"][1, 16, 20, 0] = 1
    without, with_unit = torso.planes(tf.nest.map_structure(tf.constant, seen)).numpy()[:, 16, 10]
    assert (without != with_unit).any() == sees


def test_separate_choices_of_y_and_x_make_one_point():
    head = PolicyHead({"call": CALL})
    head.distribution(tf.zeros([1, 1]))
    head.dense.bias.assign([0, 0, 0, 0, 0, *np.log([0.25, 0.75]), *np.log([0.1, 0.2, 0.3, 0.4])])
    heat = head.distribution(tf.zeros([1, 1])).point_maps()["point"][0].numpy()
    assert heat == pytest.approx(np.outer([0.25, 0.75], [0.1, 0.2, 0.3, 0.4]), abs=1e-6)


def test_each_points_logit_is_its_embedding_times_the_direction():
    head = PolicyHead({"call": CALL}, reads_planes=True, embedding=3)
    rng = np.random.default_rng(0)
    planes, direction = rng.random((1, 2, 4, 5), "f"), rng.random((1, 3), "f")
    inputs = (tf.zeros([1, 1]), None, tf.constant(planes), tf.constant(direction))
    head.distribution(*inputs)
    head.pointer.kernel.assign(kernel := rng.random((5, 3), "f"))
    logits = head.distribution(*inputs).parts["call"].choices[2].logits[0].numpy()
    assert logits == pytest.approx(MAP_GAIN * (planes @ kernel @ direction[0]).ravel(), rel=1e-5)


@pytest.mark.parametrize("overrides", AGENTS, ids=" ".join)
def test_on_a_wide_screen_training_sees_the_policy_that_acted(overrides):
    agent, rng = agent_for(*WIDE, *overrides), np.random.default_rng(0)
    ((name, weights),) = agent.weights.items()
    weights.load(weights.read() + rng.normal(0, 0.02, weights.read().size).astype("f"))
    env = env_for(*WIDE, "env.max_episode_steps=5", num_envs=2)
    collector = Collector(env, lambda *step: agent.decide(*step, rng), agent.initial_state(2))
    collector.collect(3)
    rollout = collector.collect(12)
    functions = rollout.action["call"][..., :1]
    assert np.take_along_axis(rollout.observation[MASK], functions, axis=-1).all()

    seen = tf.nest.map_structure(tf.constant, rollout.observation)
    first, state = tf.constant(rollout.first), tf.constant(rollout.initial_state)
    if name == "feudal":
        levels, _ = agent.model.unroll(seen, first, state[:, : sum(agent.model.state_sizes)])
        value = levels.worker_value
    else:
        _, value, _ = agent.model.unroll(seen, first, state)
    assert value.numpy() == pytest.approx(rollout.value, abs=1e-5)
    assert np.isfinite(agent.learn(rollout, 0.01)[0][name]).all()
    # The screen and its two points, 256 wide, and the minimap and its one, 128 wide.
    assert agent.picture(rollout).shape == (2 * 130, 3 * 258 + 2 * 130, 3)
