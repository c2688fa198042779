"""ONNX exports, run where there is onnxruntime and no TensorFlow."""

import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
from harness import env_for, probe, refusal, train

import rl_suite
from rl_suite.cli.main import main
from rl_suite.runtime.job import EVALUATOR
from rl_suite.runtime.seeding import random_stream

PLAY = """
import importlib.util, json, sys
import gymnasium, numpy as np, onnxruntime
assert not any(map(importlib.util.find_spec, ["tensorflow", "keras", "rl_suite"]))
session, env = onnxruntime.InferenceSession("policy.onnx"), gymnasium.make("Pendulum-v1")
observation, score = env.reset(seed=int(sys.argv[1]))[0], 0
state = np.zeros((1, session.get_inputs()[1].shape[1]), np.float32)
for _ in range(200):
    action, state = session.run(None, {"observation": observation[None], "state": state})
    observation, reward, *_ = env.step(action[0])
    score += float(reward)
print(score)
"""


def bare_environment():
    """The interpreter of a new virtual environment, with links to onnxruntime and Gymnasium."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    (site,) = Path("bare/lib").glob("*/site-packages")
    needs = ("numpy", "cloudpickle", "typing_extensions", "farama_notifications")
    for package in map(metadata.distribution, ("onnxruntime", "gymnasium", *needs)):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(package.locate_file(top))
    return "bare/bin/python"


def test_an_export_scores_as_eval_does_where_there_is_no_tensorflow(capsys):
    memory = ("network.gru=8", "algo.lr=3e-2", "eval.episodes=1")
    run = train("env=pendulum", *memory, "total_steps=2000")  # normalised, with actions up to 2
    assert main(["export", "run", "--format", "onnx", "--out", "policy.onnx"]) == 0
    rng = random_stream(0, EVALUATOR)
    rng.integers(2**63), rng.integers(2**32)  # for the global streams
    command = [bare_environment(), "-I", "-c", PLAY, str(rng.integers(2**31 - 1, size=1)[0])]
    assert json.loads(subprocess.check_output(command)) == pytest.approx(run.score, rel=1e-4)
    assert "no choices" in refusal(capsys, "export", "run", "--action-mask", "--out=a.onnx")
    assert "ends in .onnx" in refusal(
        capsys, "export", "run", "--format=onnx", "--out=run/config.yaml"
    )


def exported(run, policy="greedy"):
    rl_suite.export(run, "policy.onnx", policy=policy)
    session = onnxruntime.InferenceSession("policy.onnx")
    names = [[each.name for each in ends] for ends in (session.get_inputs(), session.get_outputs())]
    return session, *names


def test_a_sampling_export_heeds_masks_and_draws_by_the_policy_s_probabilities():
    run = train(*probe("Masked"), "algo.lr=3e-3", "total_steps=4000")
    session, *names = exported(run, "sample")
    assert names == [["observation", "action_mask"], ["action"]]
    batch = {
        "observation": np.ones((4000, 1), "f"),
        "action_mask": np.tile([True, True, False], (4000, 1)),
    }
    shares = np.bincount(session.run(None, batch)[0], minlength=3) / 4000
    expected = rl_suite.load_policy(run).probabilities([1], action_mask=[1, 1, 0])
    assert shares[2] == 0 and shares == pytest.approx(expected, abs=0.04)


def test_a_mask_can_be_asked_for_where_none_was_seen():
    rl_suite.export(train(*probe("Bandit"), "total_steps=1"), "a.onnx", action_mask=True)
    batch = {"observation": np.ones((2, 1), "f"), "action_mask": np.eye(2, dtype=bool)}
    assert onnxruntime.InferenceSession("a.onnx").run(None, batch)[0].tolist() == [0, 1]


OFF_POLICY = (*probe("Target", low=2, high=5), "algo.warmup_steps=8", "algo.batch_size=4")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "inputs", "outputs"),
    [
        (("env=cartpole", "algo=impala"), "observation", "action"),
        ((*OFF_POLICY, "algo=sac", "network.layer_norm=true"), "observation", "action"),
        ((*OFF_POLICY, "algo=td3"), "observation", "action"),
        (("env=acrobot", "algo=dqn", "algo.quantiles=3"), "observation", "action"),
        (
            (*probe("Mixed"), "algo=ppo", "algo.unroll=4", "network=impala", "network.blocks=1"),
            "observation_camera observation_gear observation_speed",
            "action_keys action_wheel",
        ),
    ],
    ids=["impala", "sac", "td3", "dqn", "dictionaries"],
)
@pytest.mark.usually("sac", "dqn", "dictionaries")
def test_an_export_takes_a_batch_and_has_no_input_that_it_does_not_need(overrides, inputs, outputs):
    run = train(*overrides, "algo.total_envs=2", "total_steps=64")
    session, *names = exported(run)
    assert names == [inputs.split(), outputs.split()]
    config = run.read_config()["env"]
    observation, _ = gymnasium.make_vec(config["id"], 3, "sync", **config["kwargs"]).reset(seed=0)
    action, _ = rl_suite.load_policy(run, policy="greedy").act(observation)
    seen, action = (
        each.values() if isinstance(each, dict) else [each] for each in (observation, action)
    )
    found = session.run(None, dict(zip(names[0], seen, strict=True)))
    for own, expected in zip(found, action, strict=True):
        assert own.dtype == expected.dtype and own == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        ("env=pong", "algo=feudal", "algo.unroll=4", "algo.horizon=2", "env.max_episode_steps=9"),
        ("env=paint_shapes", "algo=spiral", "algo.reward=l2", "algo.batch_size=1"),
        ("env=sc2_sim", "network=fully_conv_lstm", "algo.unroll=4", "env.max_episode_steps=9"),
        ("env=sc2_sim", "network=fully_conv_wide", "network.lstm=4", "env.max_episode_steps=9"),
    ],
    ids=["atari", "painting", "starcraft", "coarse"],
)
@pytest.mark.usually("starcraft")
def test_recurrent_agents_on_images_act_as_their_policy_does(overrides):
    run = train(
        *overrides, "algo.total_envs=1", "total_steps=20", "eval.episodes=1", "algo.lr=1e-2"
    )
    (session, inputs, outputs), env = exported(run), env_for(*overrides)
    assert (inputs[-1], outputs) == ("state", ["action", "next_state"])
    policy, seen = rl_suite.load_policy(run, policy="greedy"), env.start()
    state = own = policy.initial_state()[None]
    for _ in range(4):
        native = np.moveaxis(seen["image"], 3, 1) if "image" in seen else seen
        action, state = policy.act(native, state)
        fed = (
            {"observation": native}
            if "image" in seen
            else {f"observation_{k}": a for k, a in seen.items()}
        )
        found, own = session.run(None, fed | {"state": own})
        assert (found == action).all() and own == pytest.approx(state, abs=1e-3)
        seen = env.step(dict.fromkeys(env.spec.action, action.reshape(1, -1))).observation
    sampler, *_ = exported(run, "sample")
    assert len({sampler.run(None, fed | {"state": own})[0].tobytes() for _ in range(50)}) > 1


def test_draws_of_one_shape_stay_independent_and_unseeded():
    import tensorflow as tf

    from rl_suite.deploy.onnx_model import _converted

    @tf.function
    def step(x):
        kinds = 2 * [tf.random.stateless_uniform, tf.random.stateless_normal]
        return tf.stack([x + draw([200], [1, number]) for number, draw in enumerate(kinds)])

    model = _converted(step, [tf.TensorSpec([200])])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (draws,) = session.run(None, {"row_0": np.zeros(200, "f")})
    assert abs(np.corrcoef(draws) - np.eye(4)).max() < 0.5
    assert not any(each.name == "seed" for node in model.graph.node for each in node.attribute)
