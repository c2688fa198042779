"""Any Keras layer works as it does in Keras, and a checkpoint knows which weights it holds."""

from pathlib import Path

import numpy as np
import onnxruntime
import own_layers_code as code
import pytest
import tensorflow as tf
from harness import agent_for, final_values, probe, refusal, rows_with, train

import rl_suite
from rl_suite.cli.main import main
from rl_suite.runs.checkpoints import Checkpoints

OWN = "network._target_=own_layers_code.Torso"
TARGET = (*probe("Target"), OWN, "algo.total_envs=8", "eval.episodes=20")
ON_POLICY = ("algo.lr=1e-2", "algo.unroll=4", "total_steps=10_000", "algo.total_envs=16")
REPLAY = ("algo.warmup_steps=64", "algo.batch_size=32", "algo.lr=3e-3", "total_steps=1200")
ALGOS = {
    "ppo": ("algo=ppo", *ON_POLICY, "algo.minibatch_size=64", "algo.epochs=2"),
    "a3c": ("algo=a3c", *ON_POLICY, "algo.envs_per_update=16", "algo.bounds_weight=0.1"),
    "impala": ("algo=impala", *ON_POLICY, "algo.batch_size=16"),
    "sac": ("algo=sac", "algo.updates_per_step=1", "algo.delay=1", *REPLAY),
    "td3": ("algo=td3", *REPLAY),
    "asynchronous": ("algo=ddpg", "algo.asynchronous=true", *REPLAY),
}
BRIEF = (*probe("Target"), OWN, "algo.total_envs=2", "algo.envs_per_update=2", "total_steps=40")


def layers(values, ending):
    return [array for key, array in values["agent.layers"].items() if key.endswith(ending)]


@pytest.mark.slow
@pytest.mark.parametrize("algo", ALGOS)
@pytest.mark.usually("a3c", "sac")
def test_it_learns_with_statistics_that_move_and_frozen_weights_that_do_not(algo):
    code.MODES.clear()
    run = train(*TARGET, *ALGOS[algo])
    start, end = Checkpoints(run).choose(step=0).shared, final_values(run)
    assert {False, True} == code.MODES and run.score > -0.03
    np.testing.assert_equal(layers(start, "frozen.kernel"), layers(end, "frozen.kernel"))
    assert np.array(layers(end, "moving_mean")) == pytest.approx(1, abs=0.2)


@pytest.mark.slow
def test_the_policy_is_the_same_after_a_cluster_a_resume_a_warm_start_and_both_exports():
    task = (*TARGET, *ALGOS["ppo"])
    run = train(*task, "total_steps=4000", "cluster.workers=2", "cluster.ps=2", cluster="local")
    statistics = layers(final_values(run), "moving_mean")
    assert main(["run_dir=run", "cluster=single", "total_steps=4100"]) == 0
    assert np.array(layers(final_values(run), "moving_mean")) == pytest.approx(1, abs=0.2)
    assert np.array(statistics) == pytest.approx(1, abs=0.2) and run.score > -0.05

    heir = train(*task, "init_from=run", "seed=1", "total_steps=1", run_dir="heir")
    seen = np.float32([0.5])
    action = rl_suite.load_policy(run).act(seen, None)[0]
    assert rl_suite.load_policy(heir, step=0).act(seen, None)[0] == pytest.approx(action)
    for out in ("model", "model.onnx"):
        assert main(["export", "run", "--out", out]) == 0
    model = tf.saved_model.load("model")
    assert np.array(model.act(seen, None)[0]) == pytest.approx(action, 1e-4)
    served = onnxruntime.InferenceSession("model.onnx").run(None, {"observation": seen[None]})
    assert served[0][0] == pytest.approx(action, 1e-4)


def test_dropout_draws_anew_for_each_gradient_and_never_in_acting():
    agent = agent_for(*probe("Target"), "algo=ddpg", "network._target_=own_layers_code.Dropping")
    actor, seen = agent.weights["actor"], {"vector": tf.ones([64, 1])}
    vector = tf.ones([actor.size])

    def trained():
        with tf.GradientTape() as tape:
            tape.watch(vector)
            return actor.call(vector, seen).numpy().tolist()

    assert trained() != trained()
    with tf.GradientTape():  # as a target network is called, in another's gradient
        assert actor.call(vector, seen).numpy().std() < 1e-6


@pytest.mark.parametrize("algo", [("algo.envs_per_update=8",), ("algo=ddpg", *REPLAY)])
def test_a_regulariser_shrinks_its_kernel(algo):
    own = ("network._target_=own_layers_code.Penalized", "algo.total_envs=8", "algo.lr=0.1")
    run = train(
        *probe("Target"), *algo, *own, "total_steps=300" if len(algo) > 1 else "total_steps=4000"
    )
    name = "actor" if len(algo) > 1 else "actor_critic"
    assert Checkpoints(run).choose().header.weights[f"agent/{name}"][0].endswith("kernel [1, 2]")
    assert np.abs(final_values(run)["agent"][name][:2]).max() < 0.05


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Constrained", "has a constraint"),
        ("Active", "a loss of its own"),
        ("Spectral", "rewrites"),
        ("Variational", "a loss of its own"),
    ],
)
def test_a_layer_that_cannot_work_is_refused_before_the_start(name, words, capsys):
    own = f"network._target_=own_layers_code.{name}"
    assert words in refusal(capsys, *probe("Target"), own, "cluster=single", "run_dir=run")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        (
            "ORDER",
            ("second", "first"),
            "first.kernel [16, 16] where there is now trunks.0.torso.sec",
        ),
        (
            "WIDTH",
            8,
            "first.kernel [16, 16] where there is now trunks.0.torso.first.kernel [16, 8]",
        ),
    ],
)
def test_an_edited_torso_is_refused_and_the_run_is_untouched(
    name, value, words, monkeypatch, capsys
):
    run = train(*BRIEF)
    files = {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}
    monkeypatch.setattr(code, name, value)
    for command in (
        ("run_dir=run", "total_steps=80"),
        ("eval", "run"),
        ("export", "run", "--out", "model"),
        (*BRIEF, "init_from=run", "cluster=single"),
    ):
        assert words in refusal(capsys, *command)
    assert files == {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}
    assert rows_with(run, "eval/return")


@pytest.mark.slow
def test_a_cluster_is_refused_as_early(capsys):
    own = "network._target_=own_layers_code.Constrained"
    assert "constraint" in refusal(
        capsys, *probe("Target"), own, "cluster.workers=1", "run_dir=run"
    )
    assert not Path("run").exists()
