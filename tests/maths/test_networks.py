import numpy as np
import pytest
import tensorflow as tf
from harness import agent_for, env_for, probe

from rl_suite.data.rollout import Collector
from rl_suite.networks.flat import clip_norm


def shake(agent):
    """Weights far from the near-zero start, so that outputs tell inputs apart."""
    for weights in agent.weights.values():
        weights.load(np.random.default_rng(0).normal(0, 0.5, weights.read().size).astype("f"))


def collect(agent, *overrides, length):
    rng = np.random.default_rng(0)
    env = env_for(*overrides, num_envs=3)
    collector = Collector(env, lambda *seen: agent.decide(*seen, rng), agent.initial_state(3))
    collector.collect(3)  # so that the next rollout starts in mid-episode
    return collector.collect(length)


@pytest.mark.parametrize(
    ("network", "weights"),
    [
        # Each is the torso's layers, and then the heads for Pong's 6 actions and the value.
        ("nature", 8224 + 32832 + 36928 + 3137 * 512 + 513 * 7),
        ("nips", 4112 + 8224 + 2593 * 256 + 257 * 7),
        ("universe_lstm", 1184 + 3 * 9248 + (288 + 256 + 1) * 4 * 256 + 257 * 7),
        ("compact", 1040 + 8224 + 2593 * 256 + 257 * 7),
        ("auto", 4112 + 8224 + 9248 + 1569 * 256 + 257 * 7),
    ],
)
def test_torsos_have_their_published_sizes(network, weights):
    agent = agent_for("env=pong", f"network={network}")
    assert agent.weights["actor_critic"].read().size == weights


def test_a_lone_image_gives_what_it_gives_in_a_batch():
    agent = agent_for(*probe("Mixed"))
    shake(agent)
    batch, first = env_for(*probe("Mixed"), num_envs=4).start(), np.ones(4, bool)
    together = agent.decide(batch, first, agent.initial_state(4), None)
    last = {name: part[3:] for name, part in batch.items()}
    alone = agent.decide(last, first[3:], agent.initial_state(1), None)
    assert alone.value == pytest.approx(together.value[3:], rel=1e-4)


def test_acting_and_training_agree_across_rollouts_and_resets():
    overrides = (*probe("Memory"), "network=mlp_lstm", "network.lstm=8")
    agent = agent_for(*overrides)
    shake(agent)
    rollout = collect(agent, *overrides, length=10)
    observation = tf.nest.map_structure(tf.constant, rollout.observation)
    policy, values, _ = agent.model.unroll(
        observation, tf.constant(rollout.first), tf.constant(rollout.initial_state)
    )
    assert values.numpy() == pytest.approx(rollout.value, abs=1e-5)

    state = tf.constant(rollout.initial_state)
    for t in range(10):
        step = {name: part[t : t + 1] for name, part in observation.items()}
        acting, _, state = agent.model.unroll(step, tf.constant(rollout.first[t : t + 1]), state)
        training = policy.parts["discrete"].logits[t].numpy()
        assert acting.parts["discrete"].logits[0].numpy() == pytest.approx(training, abs=1e-5)


def test_the_state_matters_within_an_episode_and_not_at_its_start():
    agent = agent_for(*probe("Memory"), "network=mlp_lstm", "network.lstm=8")
    shake(agent)
    seen, clean = agent.spec.zeros(2), agent.initial_state(2)
    first = np.array([True, False])
    values = [agent.decide(seen, first, state, None).value for state in (clean, clean + 1)]
    assert (values[0] == values[1]).tolist() == [True, False]


def test_curiosity_pays_its_forward_loss_into_the_training_reward():
    overrides = (*probe("Dice"), "algo.gamma=0", "algo.max_grad_norm=null")
    agent = agent_for(*overrides, "algo.curiosity.enabled=true")
    shake(agent)
    rollout = collect(agent, *overrides, length=4)
    s_tm1, a_tm1, s_t = (
        {name: tf.constant(x.reshape(12, -1)) for name, x in arrays.items()}
        for arrays in (rollout.observation, rollout.action, rollout.next_observation())
    )
    with tf.GradientTape(persistent=True) as tape:
        inverse, forward = agent.curiosity(s_tm1, a_tm1, s_t)
        loss = tf.reduce_mean(0.8 * inverse + 0.2 * forward)
    encoder = [variable.value for variable in agent.curiosity.encoder.trainable_variables]
    assert all(gradient is None for gradient in tape.gradient(forward, encoder))

    gradients, report = agent.learn(rollout, entropy_weight=0)
    expected = agent.weights["curiosity"].gradient(tape, loss).numpy()
    assert gradients["curiosity"] == pytest.approx(expected, rel=1e-3, abs=1e-3)
    bonus = 0.01 * forward.numpy().reshape(4, 3) / forward.numpy().mean()
    assert report["curiosity_bonus"] == pytest.approx(bonus.mean(), rel=1e-4)
    error = rollout.reward + bonus - rollout.value
    assert report["value_loss"] == pytest.approx((error**2).mean(), rel=1e-4)


def test_the_classic_critic_takes_the_action_at_its_second_layer():
    agent = agent_for("env=pendulum", "experiment=ddpg_classic")
    kernels = [tuple(v.shape) for v in agent.weights["critic"].variables if v.shape.rank == 2]
    assert kernels == [(3, 400), (401, 300), (300, 1)]


def test_clipping_shortens_only_long_gradients():
    clipped, norm = clip_norm(tf.constant([3.0, 4.0]), 1.0)
    assert (clipped.numpy(), float(norm)) == (pytest.approx([0.6, 0.8]), 5)
    assert clip_norm(tf.constant([3.0, 4.0]), 10.0)[0].numpy().tolist() == [3, 4]
