"""Reports, on run directories that the tests make up."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from harness import refusal
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rl_suite.cli.main import main
from rl_suite.report.comparison import compare
from rl_suite.report.grouping import BASELINE, OWN, Group, group_runs
from rl_suite.report.records import Record
from rl_suite.report.statistics import (
    estimate,
    interquartile_mean,
    probability_of_improvement,
    profile,
)
from rl_suite.runs.metrics import append_rows
from rl_suite.schemas.validation import merge

PONG = {"name": "pong", "_target_": "rl_suite.envs.atari.Atari", "game": "Pong"}


def make_run(name, score, state="finished", error=None, **changes):
    """Its training returns rise evenly from 0 to `score` over 1,000 steps and 10 seconds."""
    folder = Path("runs", name)
    folder.mkdir(parents=True)
    config = {"env": PONG, "algo": {"name": "a3c", "lr": 0.1}, "network": {"name": "auto"}}
    config |= {"seed": name, "run_dir": name, "wandb": {"name": name}, "cluster": {"port": name}}
    (folder / "config.yaml").write_text(yaml.safe_dump(merge(config, changes)))
    status = {"state": state, "score": score if state == "finished" else None, "error": error}
    (folder / "status.json").write_text(json.dumps(status | {"env_steps": 1000, "seconds": 10}))
    rows = (
        {"env_steps": 100 * t, "seconds": t, "episode/return": score * t / 10, "train/loss": t}
        for t in range(11)
    )
    append_rows(folder / "metrics.jsonl", rows)
    return folder


def sheet(name):
    with open(f"report-{name}.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_statistics_by_hand():
    scores = [np.array([0.0, 1, 2, 100]), np.array([3.0, 4, 5, -50])]
    assert interquartile_mean(scores) == 2.5
    assert profile([np.array([0.0, 2]), np.array([2.0])], np.array([-1, 0, 2])).tolist() == [
        1,
        0.75,
        0,
    ]
    xs, ys = [np.array([1.0, 3]), np.array([5.0])], [np.array([1.0, 2]), np.array([0.0])]
    assert probability_of_improvement(xs, ys) == (2.5 / 4 + 1) / 2
    # Runs never cross from one task to another.
    assert estimate(interquartile_mean, [np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)


def test_the_statistics_equal_rliables():
    """The expected values are rliable 1.2.0's on these scores."""
    xs, ys = (
        np.sin(np.arange(30.0) ** 2).reshape(3, 10),
        np.cos(np.arange(30.0)).reshape(3, 10) - 0.3,
    )
    assert estimate(interquartile_mean, xs) == pytest.approx((-0.274, -0.562, 0.114), abs=0.04)
    assert interquartile_mean(xs) == pytest.approx(-0.27367, abs=1e-5)
    assert estimate(probability_of_improvement, xs, ys) == pytest.approx(
        (0.57, 0.417, 0.717), abs=0.02
    )
    assert probability_of_improvement(xs, ys) == pytest.approx(0.57)
    assert profile(xs, np.array([-0.5, 0, 0.5])) == pytest.approx([17 / 30, 11 / 30, 0.2])


KEYS = ("env.name", "env.sticky", "env.frame_size", "algo.name", "algo.lr", "total_steps", "seed")


@given(
    st.lists(st.tuples(*[st.integers(0, 1)] * len(KEYS)), min_size=1, max_size=20),
    st.sampled_from([["algo"], ["env.sticky"], ["algo.lr", "env"]]),
)
def test_runs_are_pooled_exactly_when_they_differ_only_in_seed(rows, group_by):
    records = [Record("", "finished", settings=dict(zip(KEYS, row, strict=True))) for row in rows]
    groups = group_runs(records, group_by)
    pooled = [{tuple(r.settings.values())[:-1] for r in group.records} for group in groups]
    assert all(len(kinds) == 1 for kinds in pooled)
    assert len(groups) == len({row[:-1] for row in rows})


@pytest.mark.parametrize("key", ["env.sticky", "eval.env.sticky", "eval.opponent"])
def test_scores_that_mean_different_things_are_of_different_tasks(key):
    records = [Record("", "finished", settings={"algo.name": "a3c", key: n}) for n in (0, 1)]
    first, second = group_runs(records, ["algo"])
    assert first.task != second.task and first.method == second.method == "a3c"


def test_a_report_pools_seeds_and_lists_what_it_leaves_out(capsys):
    make_run("a0", 14.6), make_run("a1", -20.7), make_run("fast", 0, algo={"lr": 0.2})
    rolled_back = make_run("p0", 20, algo={"name": "ppo"}) / "metrics.jsonl"
    lost = {"env_steps": 2000, "seconds": 20, "episode/return": 999}
    append_rows(rolled_back, [lost, {"env_steps": 1000, "seconds": 10, "event": "rollback"}])
    rolled_back.write_text(rolled_back.read_text() + '{"env_steps": 11')
    make_run("crashed", 500, "failed", "It broke.\nTraceback"), make_run("killed", 500, "running")
    Path("runs/fast").rename("elsewhere")
    Path("runs/fast").symlink_to("../elsewhere"), Path("runs/a0/loop").symlink_to("..")
    (make_run("torn", 500) / "config.yaml").write_text("[")
    assert main(["report", "runs", "runs/a0", "--out", "report.html"]) == 0
    assert "3 of the runs count in no score" in capsys.readouterr().out

    scores = {row["method"]: row for row in sheet("scores")}
    assert list(scores) == ["a3c, algo.lr=0.1", "a3c, algo.lr=0.2", "ppo"]
    first = scores["a3c, algo.lr=0.1"]
    assert [
        float(first[k]) for k in ("runs", "left out", "mean", "human-normalised")
    ] == pytest.approx([2, 2, -3.05, 0.5])
    ends = {row["method"]: row for row in sheet("curves") if row["axis"] == "env_steps"}
    assert [float(ends["ppo"][key]) for key in ("x", "mean")] == [1000, 20]
    assert [float(ends["a3c, algo.lr=0.1"][key]) for key in ("min", "max")] == [-20.7, 14.6]
    assert list(sheet("settings")[0]) == ["task", "method", "algo.name", "algo.lr"]
    states = {row["run"]: row["state"] for row in sheet("runs") if not row["final"]}
    assert states == {"runs/crashed": "failed", "runs/killed": "dead", "runs/torn": "unreadable"}
    page = Path("report.html").read_text()
    assert "It broke." in page and page.count("data:image/png") == 3 and "http:" not in page
    assert Path("report-time.pdf").read_bytes().startswith(b"%PDF")

    assert main(["report", "runs", "--metric", "train/loss", "--group-by", "algo.lr"]) == 0
    assert {row["mean"] for row in sheet("scores")} == {"9.5"}
    assert sheet("scores")[0]["method"] == "algo.lr=0.1, a3c"
    assert "Did you mean train/loss" in refusal(capsys, "report", "runs", "--metric", "train/los")
    assert "Did you mean algo.lr" in refusal(capsys, "report", "runs", "--group-by", "algo.lrr")
    assert "end in .html" in refusal(capsys, "report", "runs", "--out", "runs")


def test_one_run_is_not_spoken_of_as_several(capsys):
    make_run("only", 1)
    assert main(["report", "runs"]) == 0
    assert "covers 1 run," in capsys.readouterr().out
    assert "<h1>1 run, by" in Path("report.html").read_text()


def test_names_stay_text():
    name = "=SUM(1)<script>$\\oops{$ 犬"
    make_run("<b>", -1, algo={"name": name}), make_run("b", 1, "failed", "@<img src=x>")
    assert main(["report", "runs"]) == 0
    page = Path("report.html").read_text()
    assert "&lt;script&gt;" in page and "<b>" not in page
    assert "<script>" not in page and "<img src=x" not in page
    assert (sheet("scores")[0]["method"], sheet("scores")[0]["mean"]) == (f"'{name}", "-1.0")
    assert sheet("runs")[1]["error"] == "'@<img src=x>"


def test_seeds_from_before_and_after_a_key_existed_are_one_method():
    old = {"network": {"subtract_background": True, "separate_value": None}}
    make_run("old", 1, env={"num_envs": None}, **old)
    make_run("new", 2, **merge(old, {"network": {"gru": 0, "scale_floats": False}}))
    assert main(["report", "runs"]) == 0
    assert [row["runs"] for row in sheet("scores")] == ["2"]


def test_score_tables_are_written_as_latex_with_names_as_text():
    for name, score in (("a", 1), ("b", 2)):
        make_run(name, score, env={"name": "[x]--y|z"}, algo={"name": "\\input{a_b}&50%\n#$^~"})
    assert main(["report", "runs"]) == 0
    lines = [" ".join(line.split()) for line in Path("report-scores.tex").read_text().splitlines()]
    assert lines[0] == r"\begin{tabular}{llrrrrrrr}"
    assert lines[4] == (
        r"{}[x]-{}-{}y\textbar{}z & \textbackslash{}input\{a\_b\}\&50\% \#\$\^{}\textasciitilde{} "
        r"& 2 & 0 & 1.5 & 0.7071 & 1 & 2 & 0.6289 \\"
    )


def test_the_user_chooses_names_and_orders_the_methods(capsys):
    for name, score in {"a3c": 1, "ppo": 2, "dqn": 3, "sac": 4}.items():
        make_run(name, score, algo={"name": name})
    chosen = ["--method", "ppo", "--method", "Mine", "--method", "dq", "--rename", "a3c", "Mine"]
    looks = ["--steps", "0", "500", "--values", "0", "5", "--smoothing", "0.2", "--width", "3.5"]
    assert main(["report", "runs", *chosen, "--against", "Mine", *looks]) == 0
    assert [row["method"] for row in sheet("scores")] == ["ppo", "Mine", "dqn"]
    pairs = [(row["method"], row["over"]) for row in sheet("comparison-1") if row["over"]]
    assert pairs[:2] == [("Mine", "ppo"), ("Mine", "dqn")]
    assert "Not shown, as asked: sac." in Path("report.html").read_text()
    assert (
        Image.open("report-steps.png").width == Image.open("report-comparison-1.png").width == 350
    )
    assert "one of these methods: a3c; dqn; ppo; sac" in refusal(
        capsys, "report", "runs", "--against", "c"
    )
    assert "the same name" in refusal(capsys, "report", "runs", "--rename", "ppo", "dqn")


def test_the_user_s_own_runs_lead_however_strong_the_baselines():
    def group(method, score, kind):
        return Group("task", method, [Record("", "finished", final=score)], kind)

    groups = [group(f"b{n}", 100 + n, BASELINE) for n in range(12)]
    (found,) = compare([*groups, group("weak", 1, OWN), group("strong", 2, OWN)], True)
    assert [*found.profiles][:3] == ["strong", "weak", "b11"] and found.reference == "strong"
    assert len([pair for pair in found.improvement if pair[0] == "strong"]) == 13


def test_smoothing_takes_out_a_wobble_and_keeps_a_line():
    x = np.arange(100.0)
    curve = np.stack([x, x, x + (-1) ** x], axis=1)
    band = Group("", "", [Record("", "finished", curve=curve)]).band(0, smoothing=0.1)
    assert np.abs(band[5:-5, 1] - x[5:-5]).max() == pytest.approx(1 / 11)


def test_a_method_that_has_all_five_games_gets_their_atari_5_score():
    at_99 = {"battle_zone": 36839.2, "DoubleDunk": -16.4215, "name_this_game": 7991.4}
    at_99 |= {"phoenix": 7177.8, "qbert": 13322.1}  # percent of the way from random to human
    for algo, scores in {"a3c": at_99, "ppo": at_99 | {"qbert": 0}, "dqn": {"qbert": 1}}.items():
        for game, score in scores.items():
            make_run(f"{algo}-{game}", score, env={"game": game}, algo={"name": algo})
    assert main(["report", "runs"]) == 0
    found = {row["method"]: float(row["Atari-5"]) for row in sheet("atari-5")}
    wanted = {"a3c": 100**0.9653 - 1, "ppo": 100 ** (0.9653 - 0.0805) - 1}
    assert (
        found == pytest.approx(wanted, rel=2e-3) and "Aitchison" in Path("report.html").read_text()
    )
    assert main(["report", "runs/a3c-qbert"]) == 0 and not Path("report-atari-5.csv").exists()
