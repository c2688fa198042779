import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rl_suite.config.compose import Composer
from rl_suite.runs.finding import find_runs

ROOT = Path(__file__).parents[1]


@pytest.fixture
def installed(tmp_path):
    """Runs the wheel's command. It is built from the source archive, so it needs no checkout."""
    dist, site, empty = tmp_path / "dist", tmp_path / "site", tmp_path / "empty"
    subprocess.run([sys.executable, "-m", "build", "-n", "-o", dist, ROOT], check=True)
    install = ["pip", "install", "--no-deps", "--no-index", "--target", site, *dist.glob("*.whl")]
    subprocess.run([sys.executable, "-m", *install], check=True)
    empty.mkdir()
    os.chdir(empty)
    environment = os.environ | {"PYTHONPATH": str(site)}
    return lambda *words: subprocess.run(
        [site / "bin/rl-suite", *words], env=environment, check=True
    )


@pytest.mark.slow
def test_the_installed_wheel_trains_and_reports_from_an_empty_directory(installed, tmp_path):
    site = tmp_path / "site"
    Path("mine.py").write_text(
        "import gymnasium, rl_suite\n"
        f"assert rl_suite.__file__.startswith({str(site)!r})\n"
        "gymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:CartPoleEnv')\n"
    )
    overrides = ["env=gym", "env.id=mine:Mine-v0", "total_steps=1e3", "cluster.workers=1"]
    installed("-m", "hydra/launcher=parallel", *overrides, "wandb.mode=disabled")
    assert [run.state for run in find_runs(["outputs"])] == ["finished"]
    installed("report", "outputs")
    installed("eval", "pretrained:cartpole", "--episodes", "1")
    assert "mine:Mine-v0" in Path("report.html").read_text()
    shutil.copytree(ROOT / "tests/runs/stored/format-1/td_leaf", "old")
    chess = yaml.safe_dump(Composer().compose(["env=chess", "algo=td_leaf"]))
    Path("old/config.yaml").write_text(chess)
    installed("report", "old", "--baselines")
    assert "td_leaf (baseline)" in Path("report.html").read_text()


@pytest.mark.slow
def test_the_examples_of_extending_learn_against_the_installed_wheel(installed):
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    page = (ROOT / "docs/extending.md").read_text()
    *_, all_three = re.findall(r"python -m rl_suite (--config-dir .*)", page)
    installed(*all_three.split(), "cluster.workers=2", "wandb.mode=disabled")
    (run,) = find_runs(["outputs"])
    config = run.read_config()
    assert [config[k]["name"] for k in ("env", "network", "algo")] == [
        "corridor",
        "residual",
        "awr",
    ]
    assert run.score == pytest.approx(0.5)  # five steps, straight to the end


def test_only_the_runtime_uses_tensorflow_1():
    sources = (ROOT / "rl_suite").rglob("*.py")
    users = (path for path in sources if re.search(r"(tf|tensorflow)\.compat\b", path.read_text()))
    assert {path.relative_to(ROOT).parts[1] for path in users} == {"runtime"}
