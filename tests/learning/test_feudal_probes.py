from statistics import fmean

import pytest
from harness import probe, rows_with, train

from rl_suite.algorithms.feudal import FeUdal

SMALL = ("algo=feudal", "algo.units=16", "algo.goal_size=8", "algo.horizon=2", "algo.dilation=2")


@pytest.mark.slow
def test_it_solves_the_memory_task_that_a_feed_forward_a3c_cannot():
    # test_on_policy_probes.py has the other half: the same task and torso score under 0.3.
    recipe = ("algo.unroll=10", "algo.lr=3e-3", "algo.entropy=0.05", "algo.total_envs=16")
    run = train(*probe("Memory"), *SMALL, *recipe, "total_steps=30_000", "eval.episodes=200")
    assert run.score == 1
    logged = rows_with(run, "train/goal_cosine")[-1]
    assert {"train/manager_loss", "train/worker_loss", "train/intrinsic_reward"} <= logged.keys()


def test_a_worker_that_is_paid_only_for_following_goals_learns_to(monkeypatch):
    # Logged rows are means over seconds, so the updates in one depend on the machine's speed.
    learn, paid = FeUdal.learn, []

    def noting(*arguments):
        gradients, report = learn(*arguments)
        paid.append(report["intrinsic_reward"])
        return gradients, report

    monkeypatch.setattr(FeUdal, "learn", noting)
    random_goals = ("algo.goal_epsilon=1", "algo.horizon=1", "algo.intrinsic_weight=1")
    # At 1e-2, the manager's critic moves the latent space faster than the worker can follow.
    recipe = ("algo.worker_gamma=0", "algo.unroll=10", "algo.lr=3e-3", "algo.total_envs=16")
    train(*probe("Walk"), *SMALL, *random_goals, *recipe, "total_steps=24_000")
    # Moving at random earns 0. The best possible is the mean |cosine| in 8 dimensions, 0.29.
    assert fmean(paid[-50:]) > 0.15


@pytest.mark.slow
@pytest.mark.thorough
def test_its_tuning_learns_a_task_whose_every_step_costs_the_same():
    run = train("env=acrobot", "algo=feudal", "seed=102", "total_steps=1e5", "eval.episodes=16")
    assert run.score > -150  # a random policy scores about -500
