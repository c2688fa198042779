import os
import re
import subprocess
import sys
from pathlib import Path

from rl_suite.runs.directory import Run

ROOT = Path(__file__).parents[1]


def test_the_installed_wheel_trains_from_an_empty_directory(tmp_path):
    """The wheel is built from the source archive, so it needs nothing that only a checkout has."""
    dist, site, empty = tmp_path / "dist", tmp_path / "site", tmp_path / "empty"
    subprocess.run([sys.executable, "-m", "build", "-n", "-o", dist, ROOT], check=True)
    install = ["pip", "install", "--no-deps", "--no-index", "--target", site, *dist.glob("*.whl")]
    subprocess.run([sys.executable, "-m", *install], check=True)

    empty.mkdir()
    (empty / "mine.py").write_text(
        "import gymnasium, rl_suite\n"
        f"assert rl_suite.__file__.startswith({str(site)!r})\n"
        "gymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:CartPoleEnv')\n"
    )
    overrides = ["env=gym", "env.id=mine:Mine-v0", "total_steps=1e3", "cluster.workers=1"]
    subprocess.run(
        [site / "bin/rl-suite", *overrides, "wandb.mode=disabled"],
        cwd=empty,
        env=os.environ | {"PYTHONPATH": str(site)},
        check=True,
    )
    assert [Run(path).state for path in (empty / "outputs").iterdir()] == ["finished"]


def test_only_the_runtime_uses_tensorflow_1():
    sources = (ROOT / "rl_suite").rglob("*.py")
    assert {p.parent.name for p in sources if re.search(r"compat\b", p.read_text())} == {"runtime"}
