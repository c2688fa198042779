"""Values and names that YAML, Hydra or a slip of the hand would turn into something else."""

import shutil
from pathlib import Path

import pytest
from harness import job_for, refusal

from rl_suite.cli.main import main
from rl_suite.config.compose import Composer
from rl_suite.config.overrides import normalize
from rl_suite.config.plan import plan
from rl_suite.errors import Refusal
from rl_suite.schemas.validation import flatten

STORED = Path(__file__).parents[1] / "runs/stored/format-1"

MEANT = {
    "seed": ("0300", 300),
    "total_steps": ("5e5", 500_000),
    "algo.gamma": ("0.990", 0.99),
    "stop_at_score": ("-.5", -0.5),
    "init_from": ("None", None),
    "max_seconds": ("None", None),
    "verbose": ("yes", True),
    "algo.curiosity.enabled": ("'no'", False),
    "algo.normalize_observations": ("off", False),
    "wandb.name": ("1.10", "1.10"),
    "wandb.group": ("2024_01", "2024_01"),
    "wandb.project": ("no", "no"),
    "wandb.entity": ("0x10", "0x10"),
    "wandb.tags": ("[1.10, 1e3, off, 007, 12:30]", ["1.10", "1e3", "off", "007", "12:30"]),
    "env.kwargs.render_mode": ("None", None),
}


def overlay(values, name="mine.yaml"):
    def nested(key, text):
        first, _, rest = key.partition(".")
        return f"{{{first}: {nested(rest, text) if rest else text}}}"

    lines, sections = [], {}
    for key, text in values.items():
        first, _, rest = key.partition(".")
        if rest:
            sections.setdefault(first, []).append(f"  {nested(rest, text)[1:-1]}")
        else:
            lines.append(f"{key}: {text}")
    lines += [line for key, own in sections.items() for line in (f"{key}:", *own)]
    Path("conf/experiment").mkdir(parents=True, exist_ok=True)
    Path("conf/experiment", name).write_text("\n".join(["# @package _global_", *lines]))


def planned(how, values):
    if how == "typed":
        return job_for("env=cartpole", *(f"{key}={text}" for key, text in values.items()))
    overlay(values)
    return plan(["env=cartpole", "experiment=mine"], Composer("conf"))


@pytest.mark.parametrize("how", ["typed", "in a file"])
def test_a_value_is_what_was_meant(how):
    job = planned(how, {key: text for key, (text, _) in MEANT.items()} | {"run_dir": "None"})
    found = flatten(job.config.model_dump())
    assert {key: found[key] for key in MEANT} == {key: meant for key, (_, meant) in MEANT.items()}
    assert job.run.path.parent.name == "outputs"
    assert found["tuned_by"] == ["a3c for classic_control discrete"]


@pytest.mark.parametrize("how", ["typed", "in a file"])
@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("total_steps", "500.000", "Write 500000, or 500 if"),
        ("max_seconds", "1:30", "cannot be '1:30'"),
        ("env.kwargs.size", "0300", "ambiguous"),
        ("env.kwargs.slippery", "no", "Write false"),
    ],
)
def test_an_ambiguous_value_is_refused(how, key, text, words):
    with pytest.raises(Refusal, match=f"{key} .*{words}"):
        planned(how, {key: text})


def test_an_option_of_a_group_is_read_by_the_same_rules():
    Path("env").mkdir()
    Path("env/mine.yaml").write_text("defaults: [gym, _self_]\nid: x\nlog_info: [on, 1.10]")
    assert Composer(".").compose(["env=mine"])["env"]["log_info"] == ["on", "1.10"]


def test_so_are_a_sweeps_values_and_a_mappings():
    assert normalize("wandb.name=1.10,a", sweep=True) == "wandb.name='1.10',a"
    assert normalize("wandb={name: 1.10,group:None}") == "wandb={name: '1.10',group:null}"
    for same in ("env.id=a:None", "x=['a,no,b']", "x=${oc.env:A,no}", "algo.lr=interval(1,2.500)"):
        assert normalize(same, sweep=True) == same


@pytest.mark.parametrize(
    ("name", "chosen"), [("exp.yml", "exp"), ("exp.yml", "exp.yml"), ("exp.yaml.txt", "exp")]
)
def test_a_file_with_another_ending_is_named(name, chosen, capsys):
    overlay({"seed": 1}, name)
    message = refusal(capsys, "--config-dir", "conf", f"experiment={chosen}")
    assert f"{name} should be exp.yaml" in message


def test_an_overlay_whose_keys_would_go_nowhere_is_refused(capsys):
    Path("experiment").mkdir()
    Path("experiment/mine.yaml").write_text("seed: 3")
    assert "@package _global_" in refusal(capsys, "--config-dir", ".", "experiment=mine")


def test_a_mistyped_run_dir_starts_nothing(capsys):
    shutil.copytree(STORED / "a3c", "outputs/first")
    for more in ([], ["total_steps=2e7"], ["cluster=single", "algo=a3c", "seed=1"]):
        message = refusal(capsys, "run_dir=outputs/frist", "dry_run=true", *more)
        assert "holds no run" in message and "Did you mean outputs/first?" in message
    for task in ("env=cartpole", "experiment=a3c_pong", "env.game=pong"):
        assert job_for("run_dir=outputs/new", task).run.path.name == "new"
    assert main(["-m", "dry_run=true"]) == 0
