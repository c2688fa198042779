"""The published runs: how they are made, and when a report shows them."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml
from harness import job_for, refusal

from rl_suite.cli.main import main
from rl_suite.report import baselines
from rl_suite.report.baselines import task_of
from rl_suite.runs.directory import Run
from rl_suite.schemas.validation import flatten

ROOT = Path(__file__).parents[2]


def config_of(overrides):
    return job_for(*overrides.split()).config.model_dump()


def report(*overrides):
    """Of finished runs with these configs. Returns each method's mean, and the page."""
    for index, words in enumerate(overrides):
        run = shutil.copytree(ROOT / "tests/runs/stored/format-1/a3c", f"runs/{index}")
        Path(run, "config.yaml").write_text(yaml.safe_dump(config_of(words)))
    assert main(["report", "runs", "--baselines"]) == 0
    with open("report-scores.csv", encoding="utf-8-sig", newline="") as file:
        means = {(row["task"], row["method"]): float(row["mean"]) for row in csv.DictReader(file)}
    return means, Path("report.html").read_text()


@pytest.fixture
def made_up(monkeypatch):
    """Two seeds of CartPole, in place of the real baselines."""
    monkeypatch.setattr(baselines, "FOLDER", folder := Path("published"))
    folder.mkdir()
    record = {
        "method": "PPO",
        "state": "finished",
        "env_steps": 9,
        "seconds": 1,
        "simulated": False,
    }
    record["task"] = task_of(flatten(config_of("env=cartpole algo=ppo")))
    for seed, score in enumerate((100, 300)):
        own = {"seed": seed, "score": score, "training": [[1, 0, 0], [9, 1, score]]}
        (folder / f"{seed}.json").write_text(json.dumps(record | own))


def test_a_baseline_joins_its_task_under_any_name_and_no_other(made_up):
    means, page = report(
        "env=gym env.id=CartPole-v1 env.reward_scale=2",
        "env=cartpole env.max_episode_steps=50",
        "env=acrobot",
    )
    found = {task: mean for (task, method), mean in means.items() if method == "ppo (baseline)"}
    assert found == {"gym CartPole-v1": 200}
    assert "no baseline for cartpole. The nearest has env.max_episode_steps=null." in page
    assert "no baseline for acrobot.<" in page


def test_another_environment_in_evaluation_is_another_task(made_up):
    means, page = report("env=cartpole +eval.env.max_episode_steps=50")
    assert len(means) == 1 and "eval.env.max_episode_steps=null" in page


def test_a_run_of_another_task_does_not_take_the_baseline_from_the_rest(made_up):
    means, _ = report("env=cartpole", "env=cartpole +eval.env.max_episode_steps=50")
    found = [task for task, method in means if method == "ppo (baseline)"]
    assert found == ["cartpole, eval.env.max_episode_steps=null"]


def test_a_game_is_one_task_however_it_is_spelt():
    choices = ("env=mspacman", "env=atari env.game=MsPacman algo=ppo network=nature", "env=pong")
    first, second, other = (task_of(flatten(config_of(words))) for words in choices)
    assert first == second != other


def test_a_reward_that_only_training_sees_makes_no_other_task():
    choices = ("", "env.damage_reward=0", "env.queued_orders=true")
    shaped, plain, other = (task_of(flatten(config_of(f"experiment=zealot {c}"))) for c in choices)
    assert shaped == plain != other


def test_a_metric_that_baselines_lack_is_refused(capsys):
    stored = str(ROOT / "tests/runs/stored/format-1/a3c")
    message = refusal(capsys, "report", stored, "--baselines", "--metric", "episode/length")
    assert "baselines have no episode/length" in message


@pytest.fixture
def matrix(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import matrix

    return matrix


def test_no_record_names_a_path_of_the_machine_that_made_it():
    texts = {path: path.read_text() for path in baselines.FOLDER.parent.rglob("*.json")}
    assert texts and not [path for path in texts if re.search(r'[ "=]/\w', texts[path])]


def test_every_record_is_of_a_case_and_of_today_s_task(matrix):
    cases = {case.name(seed): (case, seed) for case in matrix.CASES for seed in case.seeds}
    assert len(cases) == sum(len(case.seeds) for case in matrix.CASES)
    tasks = {}
    for path in baselines.FOLDER.glob("*.json"):
        (case, seed), record = cases[path.stem], json.loads(path.read_text())
        if case not in tasks:
            tasks[case] = task_of(flatten(config_of(" ".join(case.words(seed)))))
        assert (record["seed"], record["task"]) == (seed, tasks[case])
    assert tasks


@pytest.mark.slow
def test_the_matrix_records_what_finishes_and_then_repeats_only_the_rest(
    matrix, monkeypatch, capsys
):
    small = "env=cartpole cluster=single cluster.threads=1 total_steps=1000"
    good, bad = (
        matrix.Case(task, "A3C", words, (3,), None)
        for task, words in {"Good": small, "Bad": f"{small} algo.lr=-1"}.items()
    )
    monkeypatch.setattr(matrix, "CASES", [bad, good])
    for missing in (2, 1):
        assert matrix.main(["--results=records"]) == 1
        said = capsys.readouterr()
        assert (
            f"{missing} of 2 runs" in said.out and "bad-a3c-seed3 ended with status 2" in said.err
        )
    (path,) = Path("records").iterdir()
    assert json.loads(path.read_text())["score"] == Run("outputs/baselines/good-a3c-seed3").score
    assert os.getcwd() not in path.read_text()


def test_ctrl_c_ends_the_matrix_with_advice_and_starts_no_further_run(matrix, monkeypatch, capsys):
    started = []

    def interrupted(case, seed, *folders):
        started.append(case.cores)
        raise KeyboardInterrupt

    monkeypatch.setattr(matrix, "train", interrupted)
    assert matrix.main(["--results=records"]) == 130
    assert "The same command resumes" in capsys.readouterr().err and set(started) == {1}
