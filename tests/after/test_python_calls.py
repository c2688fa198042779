"""Training from Python, with the caller's own objects and callbacks."""

import json
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import gymnasium
import numpy as np
import probes
import pytest
from harness import QUIET, env_for, refusal, rows_with
from hypothesis import given
from hypothesis import strategies as st

import rl_suite
from rl_suite.algorithms.ppo import PPO
from rl_suite.config.compose import Composer
from rl_suite.config.keywords import Keywords
from rl_suite.config.overrides import as_dict, parse
from rl_suite.envs.factories import make_from_factory
from rl_suite.plugins import handover
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.schemas.envs import GymSettings

SMALL = {"total_envs": 4, "envs_per_update": 4, "unroll": 5, "lr": 0.01}


def train(*overrides, **keys):
    usual = {"cluster": "single", "run_dir": "run", "algo": SMALL, "env": probes.Bandit}
    return rl_suite.train([QUIET[0], *overrides], **usual | keys)


def words(*overrides, **keys):
    return Keywords().overrides(overrides, keys, Composer())


def test_keywords_become_overrides():
    assert words(env="cartpole", seed=np.int64(3), run_dir=Path("a b")) == [
        *("env=cartpole", "seed=3", "run_dir='a b'")
    ]
    assert words(
        env={"name": "Pendulum-v1", "kwargs": {"g": 2}}, algo={"optimizer": {"decay": 0}}
    ) == [*("env=gym", "env.id='Pendulum-v1'", "env.kwargs.g=2", "algo.optimizer.decay=0")]

    class Mine(PPO):
        pass

    assert words(algo=Mine) == ["algo=ppo", f"algo._target_='{handover.name_of(Mine)}'"]


TEXT = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), max_size=6)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT


@given(st.dictionaries(st.sampled_from("abc"), LEAVES | st.lists(LEAVES, max_size=3), min_size=1))
def test_a_keyword_s_values_arrive_as_they_were_given(values):
    assert as_dict(parse(words(wandb=values))) == {"wandb": values}


SHARED = probes.Bandit()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"env": SHARED}, "a function that makes an environment"),
        ({"env": lambda: SHARED}, "the same environment each time"),
        ({"env": lambda: gymnasium.make_vec("CartPole-v1")}, "have the parameter num_envs"),
        ({"env": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"env": {"name": "cartpole", "kwargs": {"f": print}}}, "inside a function"),
        ({"env": {"name": probes.ForEver, "max_episode_steps": 0}}, "max_episode_steps"),
        ({"wandb": {"mode": "offline"}}, "both by an override and by a keyword"),
        ({"total_step": 5}, "Did you mean total_steps"),
        ({"classes": [type("Twin", (), {}) for _ in "ab"]}, "Two different classes"),
        ({"eval": {"env": {"name": probes.Dice}}}, "would only change a label"),
        ({"algo": {"anneal_lr": False, "lr_schedule": "linear"}}, "holds the rate constant"),
        ({"algo": dict}, "descends from none"),
        ({"on_metrics": "print"}, "takes a function"),
        ({"stop_at_score": 1, "eval": {"every_steps": None}}, "Set eval.every_steps"),
        (
            {"env": lambda lock=threading.Lock(): probes.Bandit(), "cluster": {"workers": 1}},  # noqa: B008
            "cannot be sent to another process",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_anything_starts(keys, cause):
    with pytest.raises(rl_suite.Refusal, match=cause):
        train(**keys)
    assert not Path("run").exists()


def test_a_function_s_environment_takes_a_shorter_limit_and_refuses_a_longer_one():
    def make(limit):
        settings = GymSettings.model_construct(factory="", max_episode_steps=limit)
        with handover.lending({handover.FACTORY: lambda: gymnasium.make("CartPole-v1")}):
            return make_from_factory(settings, {"render_mode": "rgb_array"})

    (env := make(1)).reset()
    assert env.step(0)[3] and env.render().shape == (400, 600, 3)
    with pytest.raises(rl_suite.Refusal, match="after 500 steps"):
        make(501)


def test_a_run_ends_at_its_score_and_takes_its_function_again(capsys):
    def factory():
        return probes.Doubled(probes.Bandit())

    evaluations, others = [], []
    keys = {"env": factory, "eval": {"every_steps": 200}, "total_steps": 1e6, "stop_at_score": 2}
    run = train(**keys, on_evaluation=evaluations.append, on_metrics=others.append)
    last = evaluations[-1]
    assert (run.state, run.score, run.env_steps) == ("finished", 2, last["env_steps"])
    assert max(Checkpoints(run).files()) == run.env_steps < 10_000
    assert evaluations == rows_with(run, "eval/return")
    assert not any("eval/return" in row for row in others)
    episodes = [row for row in others if "episode/return" in row]
    assert episodes[: run.env_steps] == rows_with(run, "episode/return")
    assert train(**keys, on_evaluation=pytest.fail).env_steps == last["env_steps"]
    assert "already reached stop_at_score" in capsys.readouterr().out

    assert rl_suite.evaluate(run, episodes=30)["returns"] == [2] * 30
    assert rl_suite.evaluate("run", env=probes.Bandit)["mean_return"] == 1
    assert rl_suite.evaluate(run, env={"id": "probes:Bandit-v0"})["mean_return"] == 1
    assert "Doubled(Bandit), came from a function" in refusal(capsys, "eval", "run")
    for call in (rl_suite.evaluate, rl_suite.load_policy, lambda run: rl_suite.train(run_dir=run)):
        with pytest.raises(rl_suite.Refusal, match="Give the function again"):
            call("run")
    with pytest.raises(rl_suite.Refusal, match=r"env.factory: Doubled\(Bandit\) -> Bandit"):
        train()


def test_the_env_of_training_can_be_given_again():
    def make(pay):
        return gymnasium.wrappers.TransformReward(probes.Bandit(), lambda reward: pay)

    train(env={"name": make, "kwargs": {"pay": 3}}, total_steps=20)
    assert train(env=make, total_steps=40).score == 3

    preset = {"name": "cartpole", "wrappers": [probes.Doubled]}
    stored = {"name": "cartpole"}
    assert Keywords().env_changes(preset, stored) == {"wrappers": ["probes.Doubled"]}
    with pytest.raises(rl_suite.Refusal, match="by its Gymnasium id"):
        Keywords().env_changes("pong", stored)


def test_the_caller_s_registration_replaces_gymnasium_s_own(monkeypatch):
    own = gymnasium.spec("CartPole-v1")
    monkeypatch.setitem(gymnasium.registry, own.id, own)
    with handover.lending({own.id: replace(own, max_episode_steps=1)}):
        env = env_for("env=cartpole")
    env.start()
    assert env.step({"discrete": np.zeros((1, 1), int)}).truncated


def test_a_callback_stops_a_run_and_its_exception_is_raised_after_a_checkpoint():
    run = train(total_steps=1e9, on_metrics=lambda row: np.int64(row["env_steps"]) < 50)
    assert run.state == "interrupted" and max(Checkpoints(run).files()) == run.env_steps >= 50
    for error in (StopIteration, SystemExit, KeyboardInterrupt):
        stopped_at = run.env_steps
        with pytest.raises(error):
            train(eval={"every_steps": 100}, on_evaluation=Mock(side_effect=error))
        assert run.state == "interrupted"
        assert max(Checkpoints(run).files()) == run.env_steps > stopped_at


SCRIPT = """
import json, os, gymnasium, keras, probes, rl_suite, tensorflow as tf
from rl_suite.algorithms.ppo import PPO
from rl_suite.networks.auxiliary import AuxiliaryHead
from rl_suite.networks.torso import Torso
from rl_suite.schemas.algos import PPOSettings

print("The script runs.")
PAY = 3
class Task(probes.Bandit):
    def reward(self, action): return PAY * super().reward(action)
    def info(self): return {"pid": os.getpid()}
class Plus(gymnasium.RewardWrapper):
    def reward(self, reward): return reward + 1
class MyTorso(Torso): pass
class MySettings(PPOSettings):
    mark: float
class Head(AuxiliaryHead):
    def call(self, features, steps): return tf.zeros([]), {"mark": tf.constant(self.settings.mark)}
class Mine(PPO):
    auxiliary_head = Head

rows = []
run = rl_suite.train(
    ["cluster.workers=2", "wandb.mode=disabled", "eval.every_steps=512", "env.log_info=[pid]"],
    env={"name": lambda: gymnasium.make("Task-v0"), "wrappers": [Plus]},
    network=MyTorso, total_steps=1e7, stop_at_score=4,
    algo={"name": Mine, "_schema_": MySettings, "mark": 7, "unroll": 8}, run_dir="run",
    on_metrics=rows.append,
)
print(json.dumps({
    "scores": [run.score, rl_suite.evaluate(run)["mean_return"]],
    "marks": [row["train/mark"] for row in rows if "train/mark" in row],
    "others": len({row["episode/pid"] for row in rows if "episode/pid" in row} - {os.getpid()}),
}))
"""


@pytest.mark.slow
def test_a_script_s_own_objects_work_on_a_cluster_with_no_guard(capsys):
    Path("script.py").write_text(SCRIPT)
    output = subprocess.check_output([sys.executable, "script.py"], text=True)
    found = json.loads(output.splitlines()[-1])
    assert output.count("The script runs.") == 1
    assert found["scores"] == [4, 4] and set(found["marks"]) == {7} and found["others"] >= 2
    stored = (path.read_bytes() for path in Path("run").rglob("*") if path.is_file())
    assert not any(b"cloudpickle" in data for data in stored)
    assert "classes=[MySettings]" in refusal(capsys, "eval", "run")
