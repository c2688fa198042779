"""A run's score, through goals, changes of `eval`, larger budgets and bad rewards."""

import json

import pytest
from harness import QUIET, probe, rows_with, train

from rl_suite.cli.main import main
from rl_suite.runs.checkpoints import Checkpoints, read_header
from rl_suite.runs.directory import Run
from rl_suite.runtime.roles import evaluator
from rl_suite.runtime.roles.chief import Chief

SMALL = ("algo.total_envs=4", "algo.unroll=10", "eval.every_steps=40")
LASTING = (*probe("Unlimited"), *SMALL, "eval.step_cap=70", "total_steps=80")
"""Its score is the step cap."""


def evaluated(capsys, *flags):
    capsys.readouterr()
    assert main(["eval", "run", "--json", *flags]) == 0
    return json.loads(capsys.readouterr().out)["mean_return"]


def best_score(run):
    return read_header(Checkpoints(run).best_file).score


def test_a_goal_is_scored_on_fresh_episodes_and_stays_reached(capsys):
    run = train(*probe("Dice"), *SMALL, "seed=1", "total_steps=400", "stop_at_score=0")
    picked, fresh = (row["eval/return"] for row in rows_with(run, "eval/return"))
    assert picked > fresh == run.score == evaluated(capsys)
    assert best_score(run) == picked

    between, before = f"stop_at_score={(picked + fresh) / 2}", run.metrics_file.read_text()
    assert main(["run_dir=run", between]) == 0
    assert run.metrics_file.read_text() == before

    assert main(["run_dir=run", between, "eval.episodes=5"]) == 0
    assert run.env_steps == 40 and fresh != run.score == evaluated(capsys)
    assert main(["run_dir=run", "stop_at_score=9", "total_steps=80"]) == 0
    assert run.env_steps == 80 and run.score == evaluated(capsys, "--seed", "1")


def test_a_change_of_eval_scores_the_best_and_a_finished_run_again(monkeypatch):
    run = train(*LASTING)
    assert main(["run_dir=run", "total_steps=120", "eval.step_cap=30"]) == 0
    assert (run.score, best_score(run)) == (30, 30)

    with monkeypatch.context() as patch:  # as when a signal comes first
        patch.setattr(evaluator, "play_episodes", lambda *_: [])
        assert main(["run_dir=run", "eval.step_cap=20"]) > 128
    assert main(["run_dir=run"]) == 0
    assert (run.state, run.env_steps, run.score, best_score(run)) == ("finished", 120, 20, 20)
    assert run.read_config()["eval"]["step_cap"] == 20


def test_a_larger_budget_keeps_the_final_checkpoint_and_its_score(monkeypatch, capsys):
    run, poll = train(*LASTING, "checkpoint.keep=1"), Chief._poll

    def stop_later(chief):
        if chief.store.counters.env_steps >= 200:
            run.stop_file.touch()
        return poll(chief)

    with monkeypatch.context() as patch:
        patch.setattr(Chief, "_poll", stop_later)
        assert main(["run_dir=run", "total_steps=1e9"]) > 128
    assert (run.state, run.score) == ("interrupted", 70)
    assert list(Checkpoints(run).files()) == [80, run.env_steps]
    assert "finished at step 80" in capsys.readouterr().out

    steps = run.env_steps + 40
    assert main(["run_dir=run", f"total_steps={steps}"]) == 0
    assert run.finishes == [{"env_steps": 80, "score": 70}, {"env_steps": steps, "score": 70}]
    assert list(Checkpoints(run).files()) == [80, steps]


@pytest.mark.parametrize("goal", ["null", "1e9"])
@pytest.mark.usually("null")
def test_a_score_that_is_not_a_number_fails_the_run(goal, monkeypatch):
    summarize, run = evaluator.summarize, Run("run")
    bad = float("nan" if goal == "null" else "inf")
    with monkeypatch.context() as patch:
        patch.setattr(evaluator, "summarize", lambda found: summarize(found) | {"return": bad})
        words = (*QUIET, *LASTING, f"stop_at_score={goal}", "cluster=single", "run_dir=run")
        assert main(words) == 1
    assert (run.state, run.score) == ("failed", None)
    assert "a reward that is NaN or infinite" in run.error
    assert main(["run_dir=run"]) == 0
    assert (run.env_steps, run.score) == (80, 70)
    assert 0.1 < rows_with(run, "system/memory_gb")[0]["system/memory_gb"] < 100
