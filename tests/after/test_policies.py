"""The Python API, and exported policies."""

import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces
from harness import CARTPOLE, QUIET, env_for, probe, refusal, train, trained_agent
from hypothesis import given
from hypothesis import strategies as st

import rl_suite
from rl_suite.cli.main import main
from rl_suite.deploy import graph_codecs
from rl_suite.envs.spaces import ActionCodec, ObservationCodec
from rl_suite.runtime.job import EVALUATOR
from rl_suite.runtime.seeding import random_stream

WITHOUT_THE_SUITE = """
import json, sys
sys.modules["rl_suite"] = sys.modules["keras"] = None
import gymnasium, tensorflow as tf
model, env = tf.saved_model.load("my model"), gymnasium.make("Pendulum-v1")
observation, state, score = env.reset(seed=int(sys.argv[1]))[0], None, 0
for _ in range(200):
    action, state = model.act(observation, state)
    observation, reward, *_ = env.step(action.numpy())
    score += float(reward)
print(score)
"""


def test_the_api_trains_reads_and_says_what_went_wrong():
    common = [*QUIET, "cluster=single"]
    run = rl_suite.train([*common, *CARTPOLE, "total_steps=1600"])
    table = rl_suite.read_metrics(str(run))
    assert (run.state, table["eval/return"].dropna().item()) == ("finished", run.score)
    assert table["episode/return"].count() == run.status()["episodes"]

    np.random.seed(1)
    policy = rl_suite.load_policy(run)
    assert np.random.random() == np.random.RandomState(1).random(), "it reseeded the caller"
    assert policy.act(np.zeros(4), None, action_mask=[0, 1])[0] == 1
    assert policy.act(np.zeros((2, 4)), None, [[0, 1], [1, 0]])[0].tolist() == [1, 0]
    with pytest.raises(ValueError, match="does not fit Box"):
        policy.act(np.zeros(3), None)
    with pytest.raises(rl_suite.Refusal, match="Did you mean"):
        rl_suite.train(["env=cartpol"])
    with pytest.raises(rl_suite.Refusal, match="not a run"):
        rl_suite.read_metrics("nowhere")
    with pytest.raises(rl_suite.RunError, match="not finite"):
        rl_suite.train([*common, *probe("Poisoned", period=1)])


@pytest.mark.slow
def test_an_export_loads_without_the_suite_and_scores_as_eval_does(capsys):
    lstm = ("network=mlp_lstm", "network.lstm=8", "algo.lr=3e-2", "eval.episodes=1")
    run = train("env=pendulum", *lstm, "total_steps=2000")  # normalised, with actions up to 2
    assert main(["export", "run", "--out", "my model"]) == 0
    command = [sys.executable, "-c", WITHOUT_THE_SUITE, str(eval_seed())]
    score = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": ""}))
    assert score == pytest.approx(run.score, rel=1e-4)
    Path("site/assets").mkdir(parents=True)
    assert "holds assets" in refusal(capsys, "export", "run", "--out", "site")
    assert main(["export", "run", "--out", "my model", "--policy", "sample"]) == 0
    model = tf.saved_model.load("my model")
    assert np.std(model.act(np.zeros((200, 3)), np.tile(model.initial_state(), (200, 1)))[0]) > 0


def eval_seed():
    """Of the environment in a one-episode evaluation of seed 0."""
    rng = random_stream(0, EVALUATOR)
    rng.integers(2**63), rng.integers(2**32)  # for the global streams
    return rng.integers(2**31 - 1, size=1)[0]


def same(found, expected):
    found, expected = (tf.nest.flatten(each) for each in (found, expected))
    return all(np.allclose(a, b, atol=1e-4) for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize(
    "overrides",
    [
        (*probe("Mixed"), "algo=ppo", "algo.unroll=4"),
        (*probe("Target", low=2, high=5), "algo=sac", "algo.warmup_steps=8", "algo.batch_size=4"),
    ],
    ids=["dictionaries", "sac"],
)
@pytest.mark.usually("sac")
def test_a_policy_and_its_export_agree_on_one_observation_and_on_a_batch(overrides):
    run = train(*overrides, "algo.total_envs=2", "total_steps=64")
    assert main(["export", "run", "--out", "model"]) == 0
    policy, model = rl_suite.load_policy(run), tf.saved_model.load("model")
    config = run.read_config()["env"]
    envs = gymnasium.make_vec(config["id"], 3, "sync", **config["kwargs"])
    for env in (envs.envs[0], envs):
        observation, _ = env.reset(seed=0)
        action, state = policy.act(observation, None)
        assert env.action_space.contains(action)
        assert same(model.act(observation, None), (action, state))
    named = observation if isinstance(observation, dict) else {"": observation}
    inputs = {f"observation_{key}".rstrip("_"): tf.constant(part) for key, part in named.items()}
    served = model.signatures["serving_default"](**inputs, state=tf.zeros_like(state))
    assert same(served, (action, state))


@pytest.mark.parametrize(
    "overrides",
    [
        ("env=pong", "algo=feudal", "algo.unroll=4", "algo.horizon=2", "env.max_episode_steps=9"),
        ("env=paint_shapes", "algo=spiral", "algo.reward=l2", "algo.batch_size=1"),
    ],
    ids=["atari", "painting"],
)
@pytest.mark.usually("atari")
@pytest.mark.slow
def test_recurrent_policies_on_images_act_as_in_evaluation(overrides):
    run = train(
        *overrides, "algo.total_envs=1", "total_steps=20", "eval.episodes=1", "algo.lr=1e-2"
    )
    assert main(["export", "run", "--out", "model", "--policy", "greedy"]) == 0
    agent, env = trained_agent(run), env_for(*overrides)
    actors = [rl_suite.load_policy(run, policy="greedy"), tf.saved_model.load("model")]
    seen, state, states = env.start(), agent.initial_state(1), [None, None]
    for t in range(4):
        action, state = agent.act(seen, np.array([t == 0]), state, None)
        native = {name: part[0] for name, part in seen.items()}
        native = np.moveaxis(native["image"], 2, 0) if "image" in native else native
        for index, actor in enumerate(actors):
            own, states[index] = actor.act(native, states[index])
            assert same([own, states[index][1:]], [*action.values(), state[0]])
        seen = env.step(action).observation
    if "image" not in seen:
        with pytest.raises(ValueError, match="only as a part"):
            actors[0].act(native, None, [1])


LEAVES = st.sampled_from(
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2, 3]], start=[[1, 0]]),
        spaces.MultiBinary(2),
        spaces.Box(2, 5, (2,), np.float64),
        spaces.Box(-np.inf, 1, (1,)),
        spaces.Box(0, 255, (2,), np.uint8),
    ]
)
IMAGES = st.sampled_from([spaces.Box(0, 255, s, np.uint8) for s in [(2, 16, 17), (2, 16, 16, 3)]])


@given(LEAVES, LEAVES, IMAGES, st.integers(0, 99))
def test_the_graphs_codecs_equal_numpys(first, second, image, seed):
    space = spaces.Dict(b=first, a=spaces.Tuple([second, image]))
    space.seed(seed)
    codec, observation = ObservationCodec(space), space.sample()
    found = graph_codecs.encode(codec, tf.nest.map_structure(tf.constant, observation))
    assert same(found, {name: part[0] for name, part in codec.encode([observation]).items()})

    codec, rng = (
        ActionCodec(spaces.Dict(b=first, a=spaces.Tuple([second])), True),
        np.random.default_rng(seed),
    )
    action = {
        name: rng.integers(part.sizes) if name == "discrete" else 2 * rng.normal(size=len(part.low))
        for name, part in codec.spec.items()
    }
    (expected,) = codec.decode({name: part[None] for name, part in action.items()})
    assert same(graph_codecs.decode(codec, action), expected)


def test_a_board_games_policy_takes_moves_and_its_export_is_refused(capsys):
    run = train("env=tictactoe", "algo=td_leaf", "total_steps=1")
    assert rl_suite.load_policy(run).act(["a1", "b1", "a2", "b2"], None) == ("a3", None)
    with pytest.raises(ValueError, match="a1 is not a legal"):
        rl_suite.load_policy(run).act("a1 a1", None)
    assert "load_policy" in refusal(capsys, "export", "run", "--out", "model")
    assert not Path("model").exists()
