import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow as tf
from harness import QUIET, env_for, refusal, rows_with, train

import rl_suite
from rl_suite.cli.main import main
from rl_suite.envs.trial import any_action
from rl_suite.errors import RunError
from rl_suite.runs.directory import Run

QUICK = ("algo.lr=3e-3", "algo.unroll=4", "total_steps=2000")


def odd(name, **kwargs):
    given = (f"env.kwargs.{key}={value}" for key, value in kwargs.items())
    return ["env=gym", f"env.id=odd_probes:{name}-v0", *given]


def steps_of(env, count):
    rng, observation = np.random.default_rng(0), env.start()
    for _ in range(count):
        step = env.step(any_action(env.spec, observation, rng))
        observation = step.observation
        yield step


@pytest.mark.parametrize("top", [0.01, 255])
def test_float_images_are_learnt_whatever_their_range(top):
    assert train(*odd("FloatPixels", top=top), *QUICK, "eval.episodes=20").score == 1


@pytest.mark.parametrize("wrappers", ["[]", "[probes.Doubled]"])
def test_a_method_gives_the_mask(wrappers):
    env = env_for(*odd("MaskedByMethod"), f"env.wrappers={wrappers}", num_envs=3)
    assert {step.observation["action_mask"].sum() for step in steps_of(env, 10)} == {3}


@pytest.mark.parametrize("kind", ["array", "bool"])
def test_rewards_may_be_of_mixed_types(kind):
    (step,) = steps_of(env_for(*odd("Pays", odd=kind), num_envs=16), 1)
    assert set(step.reward) == {0, 1}


@pytest.mark.parametrize(
    ("env", "words"),
    [
        (odd("Pays", odd="'none'"), "the reward None"),
        (odd("Pays", odd="pair"), "the reward [1, 2]"),
        (odd("OldStep"), "four values. That is the old gym API"),
        (odd("OldReset"), "no info beside the observation. That is the old gym API"),
        (odd("SeedlessReset"), "takes no seed. That is the old gym API"),
        (odd("Shows", case="short"), "shape (2,), but observation_space says (3,)"),
        (odd("Shows", case="short", after=5), "shape (2,), but observation_space says (3,)"),
        (odd("Shows", case="keyless"), "has observation['arm']"),
        (odd("Shows", case="beyond"), "is 3, but observation_space says Discrete(3)"),
        (odd("Shows", case="fractions"), "multiply it by 255"),
        (odd("Shows", case="fractions", after=5), "multiply it by 255"),
        (odd("Shows", case="turned"), "(20, 16, 3), but observation_space says (16, 20, 3)"),
        (odd("Shows", case="nothing"), "is None, and not numbers"),
    ],
)
def test_a_fault_is_named_before_the_start(env, words, capsys):
    assert words in refusal(capsys, *env)


@pytest.mark.parametrize("case", ["beyond", "below", "spilling"])
def test_a_choice_outside_its_space_fails_the_run_whenever_it_comes(case):
    with pytest.raises(RunError, match="but observation_space says"):
        list(steps_of(env_for(*odd("Shows", case=case, after=30)), 40))


def test_one_nan_in_every_long_episode_fails_the_run():
    steps = steps_of(env_for(*odd("EndsInNan")), 51 * 250)
    with pytest.raises(RunError, match="50 episodes in a row"):
        list(steps)


@pytest.mark.parametrize(("kind", "words"), [("none", "reward None"), ("nan", "reward nan")])
def test_a_reward_that_turns_bad_fails_the_run(kind, words):
    env = odd("Pays", odd=f"'{kind}'", after=30)
    assert main([*QUIET, *env, "algo=ppo", "total_steps=4000", "cluster=single", "run_dir=r"]) == 1
    assert words in Run("r").error


def test_a_key_that_only_some_episodes_give_does_not_look_like_the_mean_of_all(capsys):
    logged = ("env.log_info=[is_success,bonus]", "eval.episodes=40")
    (row,) = rows_with(train(*odd("TellsOnlySuccess"), *QUICK, *logged), "eval/return")
    assert 0.3 < row["eval/is_success"] == row["eval/bonus_given"] < 0.7
    assert row["eval/bonus"] == 5
    assert "no number under bonus" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["odd_probes:OddKeys-v0", "FrozenLake-v1", "Blackjack-v1"])
@pytest.mark.usually("OddKeys", "Blackjack")
def test_an_export_takes_observations_as_the_environment_gives_them(name):
    train("env=gym", f"env.id={name}", "total_steps=1")
    assert main(["export", "run", "--out", "out"]) == 0
    model, policy = tf.saved_model.load("out"), rl_suite.load_policy("run")
    for seed in range(4):
        observation, _ = gymnasium.make(name).reset(seed=seed)
        assert model.act(observation, None)[0] == policy.act(observation)[0]


@pytest.mark.parametrize(("name", "module"), [("lunar_lander", "Box2D"), ("ant", "mujoco")])
def test_a_missing_extra_is_named(name, module, monkeypatch, capsys):
    for loaded in [key for key in sys.modules if f"gymnasium.envs.{module.lower()}" in key]:
        monkeypatch.delitem(sys.modules, loaded)
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'rl-suite[{module.lower()}]'" in refusal(capsys, f"env={name}")


def test_mujoco_neither_prints_nor_files_its_complaints_about_gymnasiums_models(capfd):
    mujoco = pytest.importorskip("mujoco")
    env_for("env=half_cheetah", "algo=sac", num_envs=2)
    assert "deprecated" not in "".join(capfd.readouterr()) and not Path("MUJOCO_LOG.TXT").exists()
    assert mujoco.get_mju_user_warning() is None
