from pathlib import Path

import numpy as np
import pytest
from harness import job_for, probe, rows_with, train

from rl_suite.cli.main import main
from rl_suite.runs.symptoms import Symptoms

NOISE = np.random.default_rng(0).normal(size=300)
ILL = {"entropy": -3, "explained_variance": 0.0, "actions_at_bounds": 0.95}


def found(scores, figures, spent=0.6):
    job = job_for("env=pendulum", "cluster=single")
    symptoms = Symptoms(job.config, job.spec, job.total_envs)
    for score in scores:
        symptoms.see({"episode/return": float(score)})
    symptoms.see({f"train/{key}": value for key, value in figures.items()})
    names = [row["symptom"] for row in symptoms.new_warnings(9000, spent)]
    assert symptoms.new_warnings(9000, spent) == []
    return names


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("entropy", "collapsed_entropy"),
        ("explained_variance", "value_explains_nothing"),
        ("actions_at_bounds", "actions_at_bounds"),
    ],
)
def test_each_figure_has_its_warning(key, name):
    well = {"entropy": 1, "explained_variance": 0.5, "actions_at_bounds": 0.4}
    assert found(NOISE, well | {key: ILL[key]}) == [name]


def test_none_counts_early_or_while_the_score_has_risen():
    assert found(NOISE, ILL, spent=0.3) == []
    assert found(NOISE + np.linspace(0, 2, len(NOISE)), ILL) == []


def texts(rows, *overrides, env_steps=900_000):
    job = job_for("env=pendulum", "cluster=single", *overrides)
    symptoms = Symptoms(job.config, job.spec, envs=1)
    symptoms.may_be_endless = True
    for row in rows:
        symptoms.see({"env_steps": env_steps} | row)
    return " ".join(row["text"] for row in symptoms.new_warnings(env_steps, 1))


def test_the_advice_suits_the_algorithm():
    rows = [*({"episode/return": x} for x in NOISE), {f"train/{k}": x for k, x in ILL.items()}]
    raw = ("algo=sac", "algo.learn_entropy=false", "algo.normalize_observations=false")
    ppo, sac = texts(rows, "algo=ppo"), texts(rows, *raw)
    assert "LSTM" in ppo and "normalize_observations" not in ppo
    assert "LSTM" not in sac and "normalize_observations" in sac and "algo.entropy" in sac
    assert "bounds_weight" in ppo and "bounds_weight" not in sac


@pytest.mark.parametrize(("last", "warns"), [(0.0, True), (1.0, False)])
def test_a_flag_that_stays_false_while_the_score_rises_may_be_misspelt(last, warns):
    rows = [{"episode/return": x, "episode/is_sucess": last * (x == 19)} for x in range(20)]
    assert ("its spelling" in texts(rows, "env.log_info=[is_sucess]")) == warns


@pytest.mark.parametrize(("ended_at", "warns"), [(800_000, True), (898_000, False)])
def test_episodes_that_have_stopped_ending_are_noticed(ended_at, warns):
    row = {"episode/return": 1, "episode/length": 500, "env_steps": ended_at}
    assert ("No episode has ended" in texts([row])) == warns


@pytest.mark.parametrize(
    ("budget", "seconds", "warns"),
    [
        ("total_episodes=10", 20, True),
        ("total_episodes=10", 4, False),
        ("total_steps=1e6", 20, False),
    ],
)
def test_a_budget_of_episodes_that_is_not_being_spent_is_noticed_early(budget, seconds, warns):
    job = job_for("env=pendulum", "cluster=single", budget)
    symptoms = Symptoms(job.config, job.spec, envs=16)
    symptoms.may_be_endless = True
    symptoms.see({"env_steps": 320, "seconds": seconds})
    assert [row["symptom"] for row in symptoms.new_warnings(320, 0)] == ["endless_episodes"] * warns


def test_a_constant_reward_is_reported_once_in_the_terminal_and_the_report(capsys):
    train(*probe("Walk"), "total_steps=2500")
    run = train("total_steps=3500")
    assert capsys.readouterr().err.count("The reward never varies") == 1
    assert [row["symptom"] for row in rows_with(run, "symptom")] == ["constant_reward"]
    assert main(["report", "run", "--out", "page.html"]) == 0
    assert Path("page.html").read_text().count("The reward never varies") == 1


def test_episodes_that_never_end_name_the_limit_to_set(capsys):
    train(*probe("Unlimited"), "total_steps=4000", "eval.step_cap=5")
    assert "set env.max_episode_steps" in capsys.readouterr().err
