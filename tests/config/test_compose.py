import sys
from pathlib import Path

import pytest
from harness import job_for, refusal
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rl_suite.cli.main import main
from rl_suite.config.compose import Composer
from rl_suite.config.overrides import GROUPS, normalize, parse
from rl_suite.config.plan import plan
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.sweeps.job import job_directory

NEEDS = {
    "env=gym": ["env.id=Acrobot-v1"],
    "env=atari": ["env.game=Seaquest"],
    "env=pettingzoo": ["env.id=parties"],
    "algo=ddpg": ["env=pendulum"],
    "algo=td3": ["env=pendulum"],
    "algo=sac": ["env=pendulum"],
    **{f"experiment={algo}_classic": ["env=hopper"] for algo in ("ddpg", "td3", "sac")},
    "experiment=sac_frugal": ["env=hopper"],
    "env=chess": ["algo=td_leaf"],
    "env=tictactoe": ["algo=td_leaf"],
    "env=game": ["algo=td_leaf", "env.rules=nim.Nim"],
    "algo=td_leaf": ["env=chess"],
    "network=piece_square": ["env=chess", "algo=td_leaf"],
    "network=chess_classic": ["env=chess", "algo=td_leaf"],
    "env=paint_images": ["env.path=.", "env.held_out_share=0", "eval.env.held_out=false"],
    "algo=spiral": ["env=paint_shapes"],
    "network=painter": ["env=paint_shapes", "algo=spiral"],
    "network=painter_paper": ["env=paint_shapes", "algo=spiral"],
    "cluster=large": ["cluster.workers=2"],
    "cluster=manual": ["cluster.ps_hosts=a:1", "cluster.worker_hosts=b", "dry_run=true"],
}


@pytest.mark.parametrize(
    ("group", "option"), [(group, name) for group in GROUPS for name in Composer().options(group)]
)
def test_every_option_makes_a_job(group, option, stand_in_starcraft):
    Image.new("L", (8, 8)).save("target.png")
    choice = f"{group}={option}"
    chosen = getattr(job_for(choice, *NEEDS.get(choice, [])).config, group)
    assert (chosen if group == "experiment" else chosen.name) == option


def test_the_defaults():
    config = job_for().config
    assert (config.env.game, config.algo.name, config.eval.policy) == ("ms_pacman", "a3c", "sample")
    assert (config.cluster.ps, config.cluster.workers) == (1, usable_cores())
    assert job_for("env=cartpole").config.eval.policy == "greedy"


def test_one_budget_lifts_the_default_one():
    assert job_for("env=pong").config.total_steps == 10_000_000
    assert job_for("env=pong", "max_seconds=5").config.total_steps is None
    both = job_for("env=pong", "total_steps=1e6", "max_seconds=10").config
    assert both.total_steps == 1_000_000
    assert both.budget_spent(env_steps=250_000, episodes=9, seconds=5) == 0.5


def test_a_users_overlay_loads_as_windows_saves_it():
    overlay = Path("my conf (2)/experiment/mine.yaml")
    overlay.parent.mkdir(parents=True)
    text = "---\n# @package _global_\ndefaults:\n  - override /env: cartpole\nalgo:\n  lr: 3e-4\n"
    overlay.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    config = plan(["experiment=mine"], Composer("my conf (2)")).config
    assert (config.env.id, config.algo.lr) == ("CartPole-v1", 3e-4)


def test_a_typo_in_an_overlay_is_refused(capsys):
    Path("experiment").mkdir()
    Path("experiment/mine.yaml").write_text("# @package _global_\nalgo:\n  gama: 0.9\n")
    assert "Did you mean gamma?" in refusal(capsys, "--config-dir", ".", "experiment=mine")
    Path("experiment/mine.yaml").write_text("")
    assert "is empty" in refusal(capsys, "--config-dir", ".", "experiment=mine")


@given(st.text(st.sampled_from("ab 1é,()[]{}=:'\"\\$#*"), min_size=1))
def test_paths_and_names_stay_the_text_that_was_typed(text):
    (override,) = parse([normalize(f"run_dir=x{text}")])
    assert override.value() == f"x{text}"


def test_a_dry_run_lists_the_processes_and_starts_nothing(capsys):
    assert main(["env=cartpole", "cluster=small", "cluster.ps=2", "dry_run=true"]) == 0
    _, tuning, totals, *processes = capsys.readouterr().out.splitlines()
    assert tuning == "Tuning: a3c for classic_control discrete."
    assert totals.startswith("In all 16 environments (algo.total_envs), 4 for each worker.")
    listed = [line.split()[0] for line in processes]
    assert listed == ["ps-0", "ps-1", "chief-0", *(f"worker-{i}" for i in range(4)), "evaluator-0"]
    assert not list(Path().iterdir())


def test_elsewhere_than_linux_the_default_is_one_process(monkeypatch, capsys, caplog):
    job_for("env=cartpole")  # imports what it needs as the platform that this really is
    monkeypatch.setattr(sys, "platform", "darwin")
    assert job_for("env=cartpole").config.cluster.name == "single"
    assert "Clusters need Linux" in caplog.text
    assert "needs Linux" in refusal(capsys, "env=cartpole", "cluster=small")


def test_a_jobs_directory_follows_from_what_it_is():
    budgeted = ["seed=1", "total_steps=9", "env=pong", "wandb.group=x"]
    assert job_directory(budgeted) == "env=pong,seed=1"
    awkward = {job_directory([f"env.id={text}"]) for text in ("a/b", "a:b", "x" * 300, "x" * 301)}
    assert len(awkward) == 4
    assert all("/" not in name and len(name) < 200 for name in awkward)
