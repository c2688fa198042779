"""Seeded probes with known answers, trained through the real runtime."""

import numpy as np
import pytest
import tensorflow as tf
from harness import final_values, probe, rows_with, train, trained_agent
from probes import Values

QUICK = (
    *("network.hidden=[32,32]", "algo.batch_size=32", "algo.lr=3e-3"),
    *("algo.tau=0.1", "algo.gamma=0.9", "algo.warmup_steps=200", "total_steps=2000"),
)
DDPG = ("algo=ddpg", "algo.noise.sigma=0.3")
TD3 = ("algo=td3", "algo.noise.sigma=0.3")
SAC = ("algo=sac",)
COLD_SAC = (*SAC, "algo.entropy=0")


def named(overrides):
    return overrides[0]


@pytest.mark.parametrize("algo", [DDPG, (*TD3, "algo.tau=0.2"), COLD_SAC], ids=named)
@pytest.mark.usually("td3")
def test_values_of_one_step_a_seen_reward_two_steps_and_a_hidden_time_limit(algo):
    run = train(*probe("Values", continuous=True), *QUICK, *algo, "total_steps=5000")
    agent = trained_agent(run)
    cues = agent.normalize.in_graph({"vector": tf.constant(Values.STATES)})
    critic = tf.constant(final_values(run)["agent"]["critic"])
    scale = rows_with(run, "train/reward_scale")[-1]["train/reward_scale"]
    for q in agent.weights["critic"].call(critic, cues, agent.action(cues, tf.zeros([8, 1]))):
        assert q.numpy() / scale == pytest.approx(Values.ANSWERS, rel=0.05)


@pytest.mark.parametrize(
    "algo", [DDPG, (*TD3, "algo.asynchronous=true", "total_steps=2000"), SAC], ids=named
)
@pytest.mark.usually("ddpg", "sac")
def test_the_actor_finds_its_target(algo):
    run = train(*probe("Target"), *QUICK, "total_steps=6000", *algo)
    states = np.float32([[-0.6], [0], [0.6]])
    action = trained_agent(run).perturbed({"vector": states}, noise=np.zeros((3, 1)))
    assert action == pytest.approx(states, abs=0.1)


@pytest.mark.parametrize("rescale", [True, False])
@pytest.mark.slow
@pytest.mark.usually("True")
def test_scaling_and_statistics_reach_evaluation(rescale):
    run = train(
        *probe("Target", low=2, high=5),
        *QUICK,
        *DDPG,
        *(f"env.rescale_actions={rescale}", "env.reward_scale=5", "eval.episodes=50"),
        *("algo.normalize_observations=true", "network.layer_norm=true", "algo.noise.kind=ou"),
    )
    assert -0.02 < run.score <= 0
    assert final_values(run)["observations"]["total"] == run.env_steps


@pytest.mark.slow
def test_the_temperature_brings_the_policy_to_the_entropy_that_was_asked_for():
    own = ("algo.lr=1e-2", "algo.target_entropy=-0.5", "algo.normalize_returns=false")
    run = train(*probe("Target"), *QUICK, *SAC, *own, "total_steps=12000")
    # Under -(a - s)^2 the best policy has variance alpha / 2, and so entropy log(pi e alpha) / 2.
    alpha = 0.2 * np.exp(final_values(run)["agent"]["temperature"].item())
    assert alpha == pytest.approx(np.exp(2 * -0.5 - 1) / np.pi, rel=0.35)


@pytest.mark.slow
@pytest.mark.thorough
def test_four_workers_on_two_shards_learn_together():
    cluster = ("cluster.workers=4", "cluster.ps=2")
    run = train(*probe("Target"), *QUICK, *DDPG, *cluster, "eval.episodes=50")
    assert run.score > -0.02
    assert final_values(run)["agent"]["updates"] == pytest.approx(run.env_steps - 200, abs=64)
