"""A run from start to evaluation and on, under cluster=single."""

import itertools
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from harness import CARTPOLE, QUIET, final_values, probe, refusal, rows_with, train

from rl_suite.cli.main import main
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run

SHORT = (*CARTPOLE, "total_steps=3200", "eval.every_steps=800", "eval.episodes=3")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(*SHORT, "checkpoint.keep=2", run_dir=tmp_path_factory.mktemp("a") / "it's a (run)")


@pytest.fixture
def run(finished):
    return Run(shutil.copytree(finished.path, "run"))


def evaluate(capsys, *arguments):
    capsys.readouterr()
    assert main(["eval", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_directory_holds_what_scripts_expect(finished):
    status = finished.status()
    assert (status["format"], status["state"], status["env_steps"]) == (2, "finished", 3200)
    assert (status["restarts"], status["error"]) == (0, None)
    assert {(p["role"], p["pid"]) for p in status["processes"]} == {
        (role, os.getpid()) for role in ("chief", "worker", "evaluator")
    }
    assert yaml.safe_load(finished.config_file.read_text())["env"]["id"] == "CartPole-v1"
    (attempt,) = json.loads(finished.provenance_file.read_text())["attempts"]
    assert "env=cartpole" in attempt["command"]
    assert attempt["versions"]["tensorflow"]

    assert all({"seconds", "attempt"} <= row.keys() for row in rows_with(finished, "env_steps"))
    episodes = rows_with(finished, "episode/return")
    assert len(episodes) == status["episodes"] > 0
    assert all(row["episode/return"] == row["episode/length"] for row in episodes)


def test_the_score_is_the_last_evaluation_and_the_best_is_kept(finished, capsys):
    scores = {row["env_steps"]: row["eval/return"] for row in rows_with(finished, "eval/return")}
    assert list(scores) == [800, 1600, 2400, 3200]
    assert list(Checkpoints(finished).files()) == [2400, 3200]
    assert evaluate(capsys, finished)["mean_return"] == finished.score == scores[3200]
    assert evaluate(capsys, finished, "--best")["mean_return"] == max(scores.values())
    assert evaluate(capsys, finished, "--step", 2400)["mean_return"] == scores[2400]


def test_seeded_evaluations_agree_and_take_overrides(finished, capsys):
    def returns(seed, *more):
        flags = ("--episodes", 40, "--policy", "sample", "--seed", seed)
        return evaluate(capsys, finished, *flags, *more)["returns"]

    assert returns(1) == returns(1) != returns(2)
    assert returns(1, "env.max_episode_steps=5") == [5] * 40
    assert "vector [6]" in refusal(capsys, "eval", str(finished), "env.id=Acrobot-v1")
    assert "only env.key=value" in refusal(capsys, "eval", str(finished), "algo.lr=1")
    assert "eval.episodes cannot be 0" in refusal(capsys, "eval", str(finished), "--episodes", "0")


def test_an_evaluation_that_would_never_end_stops_at_the_cap():
    assert train(*probe("Unlimited"), "total_steps=1", "eval.step_cap=70").score == 70


def test_a_seed_fixes_the_weights(finished):
    def weights(seed):
        return final_values(train(*SHORT, f"seed={seed}", run_dir=seed))["agent"]["actor_critic"]

    assert (weights(0) == final_values(finished)["agent"]["actor_critic"]).all()
    assert (weights(1) != final_values(finished)["agent"]["actor_critic"]).any()


def test_a_finished_run_is_left_alone_until_its_budget_grows(run):
    before = run.metrics_file.read_text()
    assert main(["run_dir=run"]) == main([*SHORT, "run_dir=run"]) == 0
    assert run.metrics_file.read_text() == before

    assert main(["run_dir=run", "total_steps=4800", "cluster.ps=3"]) == 0
    assert run.metrics_file.read_text().startswith(before)
    assert (run.env_steps, final_values(run)["agent"]["updates"]) == (4800, 30)
    assert [row["attempt"] for row in rows_with(run, "eval/return")] == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("change", ["seed=1", "algo.lr=0.5", "env=pong", "network.hidden=[8]"])
def test_a_resume_may_not_change_the_experiment(run, change, capsys):
    message = refusal(capsys, "run_dir=run", change)
    assert change.partition("=")[0] in message
    assert "init_from=run" in message


def test_a_warm_start_takes_the_weights_once_and_nothing_else(run, capsys):
    assert "hidden" in refusal(capsys, "env=cartpole", "network.hidden=[8]", "init_from=run")
    assert "normalize" in refusal(
        capsys, "env=cartpole", "algo.normalize_observations=true", "init_from=run"
    )
    assert "do not fit" in refusal(capsys, "env=pendulum", "init_from=run")

    warm = train(*CARTPOLE, "seed=5", "init_from=run", "total_steps=160", run_dir="warm")
    start = Checkpoints(warm).choose(step=0).shared["agent"]
    assert (start["actor_critic"] == final_values(run)["agent"]["actor_critic"]).all()
    assert start["updates"] == Checkpoints(warm).choose(step=0).shared["rewards"]["total"] == 0
    assert not start["actor_critic.mean"].any()

    shutil.rmtree("run")
    assert main(["run_dir=warm", "total_steps=320"]) == 0
    assert final_values(warm)["agent"]["updates"] == 2


def test_a_budget_given_on_resuming_lifts_only_the_default_one():
    run = train(*probe("Dice"), "env.default_steps=160")
    assert main(["run_dir=run", "total_episodes=96"]) == 0
    assert run.env_steps == 480

    explicit = train(*probe("Dice"), "env.default_steps=160", "total_steps=160", run_dir="other")
    assert main(["run_dir=other", "total_episodes=96"]) == 0
    assert explicit.env_steps == 160


def test_the_stored_config_is_the_one_that_was_checked():
    run = train(*probe("Target", low="-inf", high="inf"), "total_steps=1")
    assert run.read_config()["env"]["kwargs"] == {"low": -np.inf, "high": np.inf}


@pytest.mark.parametrize("source", ["python", "numpy"])
def test_evaluation_neither_follows_nor_disturbs_the_global_streams(source, capsys):
    def scores(*more, run_dir):
        run = train(*probe("GlobalDice", source=source), "total_steps=480", *more, run_dir=run_dir)
        assert evaluate(capsys, run)["mean_return"] == run.score
        return [row["episode/return"] for row in rows_with(run, "worker")]

    assert scores(run_dir="quiet") == scores("eval.every_steps=160", run_dir="often")


def test_budgets_of_episodes_and_seconds():
    counted = train(*probe("Dice"), "total_episodes=100", run_dir="episodes")
    assert counted.status()["episodes"] == 128  # a rollout ends 32
    assert train(*probe("Dice"), "max_seconds=0.5", run_dir="seconds").status()["seconds"] >= 0.5


def test_the_learning_rate_follows_the_budget_or_the_schedule():
    def mean_rate(*overrides, run_dir):
        run = train(*CARTPOLE, "algo.lr=1e-3", "total_steps=160", *overrides, run_dir=run_dir)
        assert main([f"run_dir={run_dir}", "total_steps=320"]) == 0
        return [row["train/lr"] for row in rows_with(run, "train/lr")]

    assert mean_rate(run_dir="budget") == pytest.approx([1e-3, 0.5e-3])
    assert mean_rate("schedule_steps=1600", run_dir="schedule") == pytest.approx([1e-3, 0.9e-3])


def test_someone_elses_run_imports_nothing_without_trust(capsys, monkeypatch):
    train(*probe("OneStep"), "total_steps=1")
    assert evaluate(capsys, "run")["mean_return"] == 1
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("another user").absolute()))
    assert "probes:OneStep-v0" in refusal(capsys, "eval", "run")
    assert "--trust" in refusal(capsys, "run_dir=run", "total_steps=999")
    assert evaluate(capsys, "run", "--trust")["mean_return"] == 1


def test_an_edited_config_loses_its_trust(run, capsys):
    run.config_file.write_text(run.config_file.read_text().replace("rl_suite.envs.gym", "theirs"))
    assert "would import theirs.Gym" in refusal(capsys, "eval", "run")


def test_an_exception_reaches_the_caller_and_the_status():
    with pytest.raises(ZeroDivisionError):
        train(*probe("Broken"))
    assert Run("run").state == "failed"
    assert "the probe broke" in Run("run").error


@pytest.mark.parametrize("algo", ["a3c", "impala"])
def test_a_gradient_of_nan_is_reported_and_reaches_no_weights(algo, capsys, monkeypatch):
    def poison(period):
        calls = itertools.count(1)
        spoil = lambda *_: (1e-3, 0.01 if next(calls) % period else np.nan)  # noqa: E731
        monkeypatch.setattr("rl_suite.schemas.algos.base.Exploratory.annealed", spoil)

    size = "algo.envs_per_update=1" if algo == "a3c" else "algo.batch_size=1"
    small = (*probe("Dice"), f"algo={algo}", size, "algo.total_envs=1", "algo.unroll=10")
    poison(period=9)
    run = train(*small, "total_steps=400")
    assert [row["event"] for row in rows_with(run, "dropped")] == ["non_finite"] * 4
    assert "NaN" in capsys.readouterr().err
    assert final_values(run)["agent"]["updates"] in (35, 36)
    assert all(np.isfinite(array).all() for array in final_values(run)["agent"].values())

    poison(period=1)
    assert main([*small, *QUIET, "total_steps=9999", "cluster=single", "run_dir=nan"]) == 1
    assert "were not finite" in Run("nan").error


def test_verbose_adds_spaces_shapes_and_episodes(capsys):
    train(*probe("Dice"), "total_steps=1", "verbose=true")
    output = capsys.readouterr().out
    assert "observes vector [1]" in output
    assert "kernel [1, 64]" in output
    assert "The fast path acts_in_numpy is on" in output
    assert output.count("Episode at step") == 32
