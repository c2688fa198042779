"""Seeded probes with known answers, trained through the real runtime."""

import numpy as np
import pytest
from harness import probe, refusal, rows_with, train
from probes import Values

import rl_suite
from rl_suite.algorithms.ddpg import DDPG
from rl_suite.cli.main import main

QUICK = (
    *("network.hidden=[32,32]", "algo.batch_size=32", "algo.lr=3e-3", "algo.updates_per_step=1"),
    *("algo.tau=0.1", "algo.gamma=0.9", "algo.warmup_steps=200", "total_steps=3000"),
)
HARD = ("algo=dqn", "algo.munchausen.enabled=false")
OPTIONS = {
    "plain": (*HARD, "algo.n_step=1", "algo.dueling=false", "algo.tau=1", "algo.target_every=10"),
    "all": (*HARD, "algo.double=true", "algo.quantiles=4", "algo.priorities.enabled=true"),
    "td3": ("algo=td3", "algo.n_step=3", "algo.priorities.enabled=true", "algo.noise.sigma=0.3"),
    "sac": ("algo=sac", "algo.entropy=0", "algo.n_step=3", "algo.asynchronous=true"),
    "ddpg": ("algo=ddpg", "algo.priorities.enabled=true", "algo.asynchronous=true"),
}


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.usually("all", "td3")
def test_values_of_one_step_a_seen_reward_two_steps_and_a_hidden_time_limit(name):
    task = probe("Values", continuous=OPTIONS[name][0] != "algo=dqn")
    alive = "network.layer_norm=true"  # or all 32 ReLUs can die in the one state that is worth -1
    run = train(*task, *QUICK, alive, *OPTIONS[name])
    assert rl_suite.load_policy(run).value(Values.STATES) == pytest.approx(Values.ANSWERS, rel=0.05)


def test_munchausen_targets_widen_the_gap_between_actions_but_not_what_a_policy_tells():
    own = ("enabled=true", "weight=0.5", "floor=-99")
    settings = ("algo.normalize_returns=false", *(f"algo.munchausen.{word}" for word in own))
    policy = rl_suite.load_policy(train(*probe("Bandit"), *QUICK, "algo=dqn", *settings))
    cues = np.float32([[1], [1]])
    learned = policy.model.q({"vector": cues})[0].numpy().mean(axis=1)
    assert learned == pytest.approx([-3, 1], abs=0.1)  # the gap of 2 over 1 - weight
    assert policy.q_value(cues, np.array([0, 1])) == pytest.approx([-1, 1], abs=0.1)
    assert policy.value(cues[0], action_mask=[1, 0]) < 0


@pytest.mark.slow
def test_a_cluster_learns_the_best_allowed_action_with_an_epsilon_that_falls():
    own = ("algo=dqn", "algo.epsilon.steps=1000", "algo.epsilon.end=0.2", "algo.epsilon.spread=0")
    run = train(*probe("Masked"), *QUICK, *own, "cluster.workers=2", cluster="local")
    assert run.score == 3 and rows_with(run, "train/epsilon")[-1]["train/epsilon"] < 0.9


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (probe("Keyboard"), "at most 10,000 actions"),
    ],
)
def test_what_cannot_work_is_refused(overrides, words, capsys):
    assert words in refusal(capsys, *overrides, "algo=dqn")


class OwnLoss(DDPG):
    def critic_gradient(self, values, batch, q_t):
        return 0 * values["critic"], {}


def test_a_loss_that_cannot_heed_n_step_returns_says_so(capsys):
    own = ("algo=ddpg", f"algo._target_={__name__}.OwnLoss", "algo.n_step=2", "cluster=single")
    assert main([*probe("Target"), *QUICK, *own, "wandb.mode=disabled"]) == 1
    assert "would ignore algo.n_step" in capsys.readouterr().err
