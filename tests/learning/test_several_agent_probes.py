"""Seeded games of several agents with known answers, trained through the real runtime."""

import keras
import ledgers
import numpy as np
import onnxruntime
import parties
import probes
import pytest
from harness import QUIET, rows_with, train, trained_agent
from pettingzoo.utils import OrderEnforcingWrapper
from PIL import Image

import rl_suite
from rl_suite.algorithms.sac import SAC
from rl_suite.cli.main import main
from rl_suite.networks.auxiliary import AuxiliaryHead

NIM = ("env=pettingzoo", "env.id=duels", "eval.episodes=40")
ON_POLICY = ("algo.unroll=4", "algo.total_envs=8", "algo.lr=5e-3", "algo.entropy=0.01")
ALGOS = {
    "ppo": (*ON_POLICY, "algo.minibatch_size=32", "algo.epochs=2"),
    "a3c": ON_POLICY,
    "impala": (*ON_POLICY, "algo.batch_size=8"),
    "dqn": ("algo.warmup_steps=200", "algo.batch_size=32", "algo.epsilon.steps=3000"),
}


def party(name, algo="ppo"):
    return "env=pettingzoo", "env.id=parties", f"env.kwargs.name={name}", f"algo={algo}"


def test_agents_that_differ_learn_their_own_answers_and_export_with_their_masks():
    run = train(*party("Unlike"), *ALGOS["ppo"], "env.agent_ids=true", "total_steps=3000")
    assert run.score == 1 and rows_with(run, "eval/return/b")[-1]["eval/return/b"] == 1

    env, policy = parties.Unlike(), rl_suite.load_policy(run)
    observations, _ = env.reset(seed=0)
    actions, _ = policy.act(observations)
    assert env.step(actions)[1] == {"a": 1, "b": 1}
    assert policy.probabilities(observations)["a"][2:].tolist() == [0, 0]
    assert policy.act(observations, None, {"b": [0, 0, 1, 0]})[0]["b"] == 2

    rl_suite.export(run, "p.onnx")
    inputs = {
        "observation_agent": np.int64([0, 1]),
        "observation_observation": np.float32([observations["b"]] * 2),
        "action_mask": np.array([[1, 1, 0, 0], [1, 1, 0, 1]], bool),
    }
    (exported,) = onnxruntime.InferenceSession("p.onnx").run(None, inputs)
    assert exported.tolist() == [actions["a"], actions["b"]]


def test_the_critic_sees_the_state_and_the_policy_cannot():
    own = ("env.critic_state=true", "algo.normalize_returns=false", "total_steps=3000")
    agent = trained_agent(train(*party("Secret"), *ALGOS["ppo"], *own))
    seen = {"vector": np.float32([[0, 0], [0, 1]]), "action_mask": np.ones((2, 2), bool)}
    step = (seen, np.ones(2, bool), agent.initial_state(2))
    found = agent.assess(*step, None)
    right = np.diag(found["probabilities"])
    assert np.array_equal(*found["probabilities"])
    assert found["value"].numpy() == pytest.approx(np.add([0, 4], right), abs=0.2)
    assert agent.decider(np.random.default_rng(0))(*step).value == pytest.approx(
        found["value"], 1e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize("algo", ALGOS)
@pytest.mark.usually("dqn", "a3c")
def test_self_play_finds_the_winning_moves(algo):
    cluster = ("local", "cluster.workers=2") if algo == "a3c" else ("single",)
    words = (*NIM, f"algo={algo}", *ALGOS[algo], "total_steps=10000", *cluster[1:])
    run = train(*words, cluster=cluster[0])
    policy = rl_suite.load_policy(run)
    for stones in (7, 5, 4, 2, 1):
        seen = {"one": {"observation": stones, "action_mask": [1, stones > 1]}}
        assert policy.act(seen)[0] == {"one": stones % 3 - 1}
    assert run.score > 0.6 and not rows_with(run, "symptom")
    if algo == "dqn":
        found = rl_suite.evaluate(run, opponent=run, episodes=6, video="nim.gif")
        assert found["returns"] == [1, -1] * 3  # whoever begins, wins
        assert Image.open("nim.gif").n_frames == 6


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize(
    "words",
    [
        (*party("Shifts"), "network=mlp_lstm", "cluster.workers=2"),
        (*party("Shifts", "feudal"), "algo.unroll=8", "algo.horizon=2"),
        (*party("Shifts", "a3c"), "algo.curiosity.enabled=true"),
        (*party("Steering", "sac"), "algo.warmup_steps=99", "eval.opponent=random"),
    ],
    ids=lambda words: words[3],
)
def test_other_agents_train_and_resume(words):
    run = train(*words, "total_steps=1000")
    assert main(["run_dir=run", "total_steps=4000"]) == 0
    assert run.score > -0.3 if "algo=sac" in words else run.score == 15


@pytest.mark.slow
def test_a_function_s_game_trains_on_a_cluster_and_is_given_again_to_go_on():
    def make():
        return OrderEnforcingWrapper(ledgers.Ledger("clears_early"))

    words = [*QUIET, *ALGOS["ppo"], "algo=ppo", "eval.opponent=self", "run_dir=run"]
    assert rl_suite.train(words, env=make, cluster={"workers": 1}, total_steps=64).score == 16.5
    assert rl_suite.train(words, env=make, cluster="single", total_steps=640).env_steps >= 640
    assert rl_suite.evaluate("run", env=make, video="a.gif")["mean_return"] == 16.5
    assert Image.open("a.gif").n_frames == 7
    with pytest.raises(rl_suite.Refusal, match=r"Wrapper\(Ledger\), came from a function"):
        rl_suite.evaluate("run")
    with pytest.raises(rl_suite.Refusal, match="got one for env=gym"):
        rl_suite.evaluate("run", env=probes.Bandit)
    with pytest.raises(rl_suite.Refusal, match=r"Wrapper\(Ledger\) -> Ledger"):
        rl_suite.train(words, env=ledgers.Ledger)


class RewardHead(AuxiliaryHead):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.dense = keras.layers.Dense(1)

    def call(self, features, steps):
        loss = keras.ops.mean((self.dense(features)[:, 0] - steps.reward) ** 2)
        return loss, {"paid": keras.ops.mean(steps.reward)}


class Predicting(SAC):
    auxiliary_head = RewardHead


@pytest.mark.slow
@pytest.mark.thorough
def test_an_auxiliary_head_gets_each_seats_rewards():
    own = (f"algo._target_={__name__}.Predicting", "algo.warmup_steps=200", "total_steps=300")
    run = train(*party("Steering", "sac"), *own, "algo.normalize_returns=false")
    assert -2 < rows_with(run, "train/paid")[-1]["train/paid"] < -0.5
