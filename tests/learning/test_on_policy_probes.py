"""Seeded probes with known answers, trained through the real runtime."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness import QUIET, final_values, job_for, probe, refusal, rows_with, train, trained_agent
from probes import Values

import rl_suite
from rl_suite.algorithms.ppo import PPO

QUICK = ("algo.lr=1e-2", "algo.unroll=4", "algo.total_envs=16", "total_steps=10_000")
PLAIN = ("algo.normalize_advantages=false", "algo.normalize_observations=false")
ALGORITHMS = {"a3c": (), "impala": (), "ppo": ("algo.epochs=2", "algo.minibatch_size=128", *PLAIN)}
RAW = "algo.normalize_returns=false"
"""Where the answer is in the rewards' own units."""
CUES = {"vector": np.float32([[-1], [1]]), "action_mask": np.ones((2, 2), bool)}


def decide(agent, observation):
    count = len(observation["vector"])
    return agent.decide(observation, np.ones(count, bool), agent.initial_state(count), None)


@pytest.fixture(params=ALGORITHMS)
def algo(request):
    return (f"algo={request.param}", *ALGORITHMS[request.param])


@pytest.mark.usually("ppo", "impala")
def test_values_of_one_step_a_seen_reward_two_steps_and_a_hidden_time_limit(algo):
    run = train(*algo, *probe("Values"), *QUICK, RAW, "algo.gamma=0.9", "total_steps=16_000")
    seen = {"vector": Values.STATES, "action_mask": np.ones((8, 2), bool)}
    assert decide(trained_agent(run), seen).value == pytest.approx(Values.ANSWERS, rel=0.02)


def chances_in_a_bandit(*overrides):
    sizes = (RAW, "algo.total_envs=64", "total_steps=30_000", "algo.lr=3e-3")
    agent = trained_agent(train(*probe("Bandit"), *QUICK, *sizes, *overrides))
    cues = {name: tf.constant(part[None]) for name, part in CUES.items()}
    policy, _, _ = agent.model.unroll(cues, tf.ones([1, 2], tf.bool), tf.zeros([2, 0]))
    return np.exp(policy.log_prob({"discrete": tf.constant([[[0], [1]]])}))[0]


@pytest.mark.usually("a3c")
def test_entropy_holds_a_bandit_at_the_sigmoid_of_two(algo):
    assert chances_in_a_bandit(*algo, "algo.entropy=1") == pytest.approx([0.881] * 2, abs=0.02)


def test_the_barrier_holds_it_there_with_a_weight_of_that_policy_s_entropy(capsys):
    # H(0.881) + 0.01 is 0.375. Without the barrier that weight would give 0.995.
    found = chances_in_a_bandit("algo=a3c", "algo.entropy=0.375", "algo.entropy_barrier=true")
    assert found == pytest.approx([0.881] * 2, abs=0.02)
    assert "no floor" in refusal(capsys, *QUIET, "env=pendulum", "algo.entropy_barrier=true")


@pytest.mark.usually("a3c")
@pytest.mark.slow
def test_a_gaussian_policy_finds_its_target_through_a_normaliser(algo):
    run = train(
        *algo,
        *probe("Target"),
        *QUICK,
        "algo.normalize_observations=true",
        "algo.lr=5e-3",
        "total_steps=44_000",
        "algo.entropy=0",
    )
    states = np.float32([[-0.6], [0], [0.6]])
    action = decide(trained_agent(run), {"vector": states}).action["continuous"]
    assert action == pytest.approx(states, abs=0.1)
    assert run.score > -0.01
    assert final_values(run)["observations"]["total"] == 16 + run.env_steps, "evaluation trained it"


@pytest.mark.usually("a3c")
@pytest.mark.parametrize(("weight", "least", "most"), [(0, 2.5, np.inf), (1, 1, 2)])
def test_a_mean_drifts_past_the_bounds_unless_that_costs(algo, weight, least, most):
    task = (*probe("Push"), *QUICK, "total_steps=4000", f"algo.bounds_weight={weight}")
    agent = trained_agent(train(*algo, *task))
    mean = decide(agent, {"vector": CUES["vector"]}).action["continuous"]
    distances = mean * CUES["vector"]
    assert least < distances.min() <= distances.max() < most


@pytest.mark.parametrize("key", ["algo.bounds_weight", "algo.initial_std"])
def test_a_key_of_continuous_actions_is_said_to_be_idle_with_discrete_ones(key, caplog):
    job_for("env=cartpole", "algo=ppo", f"{key}=0.1")
    assert f"{key} has no effect" in caplog.text


def test_ppo_lowers_a_rate_that_moves_the_policy_too_far_and_keeps_it_low_on_a_resume():
    words = "algo=ppo", *probe("Target"), *QUICK, "algo.lr_schedule=constant", "algo.max_kl=1e-9"
    train(*words, "total_steps=640")
    rates = [row["train/lr"] for row in rows_with(train("total_steps=704"), "train/lr")]
    assert rates[-1] == pytest.approx(1e-2 / 100)


# Episodes straddle rollouts of 6, so the state must also survive between those.
MEMORY = (*probe("Memory"), *QUICK, "algo.unroll=6", "algo.lr=3e-3", "algo.entropy=0.05")


@pytest.mark.usually("ppo")
def test_an_lstm_solves_a_memory_task(algo):
    lstm = ("network=mlp_lstm", "network.lstm=16", "total_steps=20_000")
    rate = ["algo.lr=1e-3"] * ("algo=ppo" in algo)  # its default; at thrice that it can unlearn
    assert train(*algo, *MEMORY, *lstm, *rate, "eval.episodes=200").score == 1


def test_that_task_needs_the_lstm():
    assert abs(train(*MEMORY, "network=mlp", "total_steps=5000", "eval.episodes=200").score) < 0.3


def test_a_masked_action_is_never_taken_and_the_next_best_is_learnt():
    assert train(*probe("Masked"), *QUICK, "algo.lr=3e-3", "total_steps=3000").score == 3


def test_dictionaries_of_images_vectors_choices_and_real_numbers():
    run = train(*probe("Mixed"), *QUICK, "algo.lr=2e-3", "total_steps=5000", "eval.episodes=20")
    assert run.score > 0.9


@pytest.mark.parametrize("init", ["he", "fan_in"])
def test_curiosity_starts_at_its_weight_whatever_the_features_size(init):
    curious = ("algo.curiosity.enabled=true", "algo.curiosity.bonus=0.3", f"network.init={init}")
    run = train(*probe("TwoSteps"), *QUICK, *curious, "algo.lr=1e-9", "total_steps=64")
    bonus = rows_with(run, "train/curiosity_bonus")[0]["train/curiosity_bonus"]
    assert bonus == pytest.approx(0.3, rel=0.01)


def test_curiosity_fades_as_the_world_becomes_familiar_and_stays_out_of_the_score():
    curious = ("algo.curiosity.enabled=true", "algo.curiosity.bonus=1", "algo.lr=1e-3")
    run = train(*probe("TwoSteps"), *QUICK, *curious)
    assert rows_with(run, "train/curiosity_bonus")[-1]["train/curiosity_bonus"] < 0.1
    assert {row["episode/return"] for row in rows_with(run, "episode/return")} == {1}


@pytest.mark.thorough
@pytest.mark.parametrize(("enabled", "score"), [(True, 10), (False, 0)])
def test_the_end_of_a_maze_is_found_only_with_curiosity(enabled, score, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    task = ("env=gym", "env.id=sparse_tasks:Maze-v0", "total_steps=3e5")
    assert train(*task, f"algo.curiosity.enabled={enabled}").score == score


@pytest.mark.parametrize("name", ["a3c", "impala"])
def test_whitened_gradients_take_other_steps_to_the_best_arm(name):
    task = (*probe("Bandit"), f"algo={name}", *QUICK, "algo.lr=1e-3")
    task += ("total_steps=3000", "eval.episodes=20")
    runs = [train(*task, f"algo.whitening={p}", run_dir=f"power-{p}") for p in ("0.4", "null")]
    assert runs[0].score == 1
    assert not np.allclose(*(final_values(run)["agent"]["actor_critic"] for run in runs), atol=1e-3)


def test_rmsprop_learns_too():
    rmsprop = ("algo.optimizer.name=rmsprop", "algo.lr=1e-3", "total_steps=3000")
    assert train(*probe("Bandit"), *QUICK, *rmsprop, "eval.episodes=20").score == 1


def test_one_method_changes_ppos_loss():
    class Contrary(PPO):
        def policy_loss(self, policy, batch):
            return tf.reduce_mean(policy.log_prob(batch.action) * batch.advantage), {
                "own": tf.constant(7.0)
            }

    given = [*QUIET, *probe("Bandit"), *QUICK, "total_steps=2000", "cluster=single"]
    run = rl_suite.train(given, algo=Contrary, run_dir="run")
    assert run.score == -1 and rows_with(run, "train/own")[0]["train/own"] == 7


def test_what_ppos_first_round_learns_holds_under_the_statistics_that_it_gathers():
    run = train(*probe("Clock"), "algo=ppo", "algo.total_envs=32", "total_steps=2048")
    agent, times = trained_agent(run), np.float32([[[0], [0.8]]])
    seen = agent.normalize({"vector": times})
    value = agent.model.unroll(seen, np.ones((1, 2), bool), agent.initial_state(2))[1]
    assert value[0, 0] > value[0, 1] + 1
