"""Users' YAML, W&B's agent, Hydra's own settings, and terminals that know only ASCII."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import refusal
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

import rl_suite
from rl_suite.cli.main import main
from rl_suite.config.compose import Composer

STORED = Path(__file__).parents[1] / "runs/stored/format-1/a3c"
MINE = ("--config-dir", "conf", "experiment=mine")
CALLBACK = "+hydra.callbacks.a._target_=hydra.experimental.callbacks.LogJobReturnCallback"


def overlay(text, encoding="utf-8"):
    Path("conf/experiment").mkdir(parents=True, exist_ok=True)
    Path("conf/experiment/mine.yaml").write_bytes(f"# @package _global_\n{text}\n".encode(encoding))


def printed_config(capsys, *arguments):
    capsys.readouterr()
    assert main([*arguments, "--cfg", "job"]) == 0
    return yaml.safe_load(capsys.readouterr().out)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["±1", "5 €", "Größe", "é"])
def test_an_overlay_reads_the_same_in_each_encoding(name, encoding):
    overlay(f"wandb:\n  name: {name}", encoding)
    assert Composer("conf").compose(["experiment=mine"])["wandb"]["name"] == name


def test_a_value_in_another_encoding_is_not_guessed_at(capsys):
    overlay("wandb:\n  name: Größe", "cp1252")
    assert "line 3, wandb.name is not UTF-8" in refusal(capsys, *MINE)


def test_a_comment_in_any_other_encoding_does_no_harm():
    overlay("seed: 3  # 種、乱数", "shift_jis")
    assert Composer("conf").compose(["experiment=mine"])["seed"] == 3


def test_a_no_break_space_after_a_key_is_named(capsys):
    overlay("algo:\n  lr:\xa03e-4")
    assert "no-break space" in refusal(capsys, *MINE)


def tower(line):
    """Twelve keys, each of which names the one before it nine times."""
    lines = [line(f"k{i + 1}", f"k{i}") for i in range(12)]
    return "\n".join(["k0: &k0 {x: 1}", *lines])


@pytest.mark.parametrize(
    "text",
    [
        tower(lambda key, last: f"{key}: &{key} [{f'*{last},' * 9}]"),
        tower(lambda key, last: f"{key}: &{key} {{<<: [{f'*{last},' * 9}]}}"),
        tower(lambda key, last: f"{key}: {['${..' + last + '}'] * 9}"),
        tower(lambda key, last: f"{key}: {('${' + last + '}') * 9}"),
        "a: &a [*a]",
        "a: ['${b}']\nb: ['${a}']",
        f"a: {'[' * 5000}{']' * 5000}",
    ],
    ids=["aliases", "merges", "lists", "strings", "alias circle", "circle", "brackets"],
)
def test_a_config_that_would_expand_without_bound_is_refused(text, capsys):
    overlay(text)
    for way in (MINE, ("-m", *MINE), ("hydra.searchpath=[conf]", "experiment=mine")):
        message = refusal(capsys, *way)
        assert "at most 10,000" in message or "in a circle" in message


def test_a_stored_config_that_would_expand_without_bound_is_refused(capsys):
    config = shutil.copytree(STORED, Path("run")) / "config.yaml"
    tower = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9))
    config.write_text(config.read_text() + "a0: &a0 x\n" + "".join(tower))
    assert "at most 10,000" in refusal(capsys, "eval", "run")


def test_aliases_and_interpolations_still_work(capsys):
    overlay("seed: &n 5\ncheckpoint:\n  keep: *n\n  every_steps: ${.keep}")
    assert printed_config(capsys, *MINE, "env=cartpole")["checkpoint"]["every_steps"] == 5


def test_the_arguments_of_a_wandb_agent_are_overrides(capsys):
    chosen = {
        "env": "cartpole",
        "algo": {"lr": 1e-05, "unroll": 7},
        "network": "mlp",
        "network.hidden": [32, 16],
        "eval.every_steps": None,
        "verbose": True,
        "wandb.tags": ["it's", "b c"],
        "wandb.name": "a (b), c",
    }
    command = {"args": {key: {"value": value} for key, value in chosen.items()}}
    config = printed_config(capsys, "seed=3", *create_sweep_command_args(command)["args"])
    assert (config["env"]["name"], config["seed"], config["verbose"]) == ("cartpole", 3, True)
    assert config["algo"].items() >= chosen["algo"].items()
    assert (config["network"]["hidden"], config["eval"]["every_steps"]) == ([32, 16], None)
    assert (config["wandb"]["tags"], config["wandb"]["name"]) == (["it's", "b c"], "a (b), c")
    assert "Did you mean algo.gamma" in refusal(capsys, "--algo.gama=0.9")
    assert main(["--env=cartpole", "--cfg=job"]) == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([CALLBACK], "hydra.callbacks takes effect only under -m"),
        (["hydra.job.chdir=true"], "hydra.job.chdir takes effect only under -m"),
        (["+hydra.job.env_set.A=b"], "hydra.job.env_set takes effect"),
        (["hydra.job.env_copy=[PATH]"], "hydra.job.env_copy takes effect"),
        (["hydra.job.env_copy=[NEVER_SET]"], "env_copy names 'NEVER_SET'"),
        (["-m", "hydra.job.env_copy=[PATH,NEVER_SET]"], "env_copy names 'NEVER_SET'"),
        (["hydra/launcher=slurm"], "hydra.launcher takes effect"),
        (["hydra.sweep.dir=s"], "hydra.sweep takes effect"),
        (["hydra.mode=MULTIRUN"], "hydra.mode takes effect"),
        (["hydra/job_logging=default"], "hydra.job_logging takes effect"),
        (["hydra.job.chdri=true"], "Did you mean hydra.job.chdir"),
        (["hydra.help.app_name=x"], "has no effect"),
        (["-m", "hydra.help.app_name=x"], "has no effect"),
        (["-m", "+hydra.job.chdri=true"], "has no effect"),
        (["-m", "hydra.run.dir=x"], "under -m hydra.sweep.dir"),
        (["-m", "hydra.verbose=true"], "Use verbose=true"),
        (["-m", "hydra.sweep.subdir=${hydra.job.num}"], "cannot hold a job's number"),
        (["-m", "hydra/launcher=slurm", "hydra.launcher.setup=ls"], "is a list of commands"),
    ],
)
def test_a_setting_of_hydras_that_would_do_nothing_is_refused(arguments, words, capsys):
    assert words in refusal(capsys, "env=cartpole", "dry_run=true", *arguments)


def test_so_is_one_in_an_overlay_in_a_resume_or_in_python(capsys):
    overlay("hydra:\n  job:\n    chdir: true")
    assert "only under -m" in refusal(capsys, *MINE, "dry_run=true")
    shutil.copytree(STORED, "run")
    assert "only under -m" in refusal(capsys, "run_dir=run", CALLBACK, "dry_run=true")
    with pytest.raises(rl_suite.Refusal, match="only under -m"):
        rl_suite.train([CALLBACK, "dry_run=true"])


def test_settings_that_ask_for_what_happens_anyway_are_accepted(caplog):
    same = ("hydra.job.chdir=false", "hydra.mode=RUN", "hydra.run.dir=x", "hydra/launcher=basic")
    assert main(["env=cartpole", "dry_run=true", *same]) == 0
    assert main(["experiment=search_random", "dry_run=true"]) == 0
    assert "hydra.sweeper is not used" in caplog.text


def under_ascii(*arguments, status=0):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "rl_suite", *arguments]
    done = subprocess.run(command, env=os.environ | ascii_only, capture_output=True)
    assert done.returncode == status and b"Traceback" not in done.stderr, done.stderr
    return done.stderr if status else done.stdout


def test_the_config_is_printed_as_valid_yaml_under_an_ascii_locale():
    overlay("wandb:\n  name: Größe 日本")
    config = yaml.safe_load(under_ascii(*MINE, "env=cartpole", "--cfg", "job"))
    assert config["wandb"]["name"] == "Größe 日本"


def test_other_output_is_escaped_there_and_paths_keep_their_bytes():
    shutil.copytree(STORED, "run")
    Path("run/status.json").write_text('{"state": "failed", "error": "caf\\u00e9"}')
    assert rb"caf\xe9" in under_ascii("status", "run")
    assert "Größe".encode() in under_ascii("env=cartpole", "run_dir=Größe", "dry_run=true")


def test_a_name_that_the_locale_cannot_read_is_refused_with_the_fix():
    message = under_ascii("env=cartpole", "run_dir=Größe", status=2)
    assert "Größe".encode() in message and b"PYTHONUTF8=1" in message
