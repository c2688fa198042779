"""Runs that releases have stored. They are never regenerated: each later release must open them."""

import json
import shutil
from pathlib import Path

import pytest
from harness import final_values, rows_with

from rl_suite.cli.main import main
from rl_suite.runs.directory import Run

STORED = sorted((Path(__file__).parent / "stored").glob("format-*/*"))


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_run_evaluates_to_its_score_and_trains_on(stored, capsys):
    run = Run(shutil.copytree(stored, "run"))
    assert main(["eval", "run", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mean_return"] == pytest.approx(run.score, rel=0.01)

    steps, rows = run.env_steps, rows_with(run, "env_steps")
    updates = final_values(run)["agent"]["updates"]
    assert main(["run_dir=run", f"total_steps={steps + 100}"]) == 0
    assert run.env_steps >= steps + 100
    assert final_values(run)["agent"]["updates"] > updates
    assert rows_with(run, "env_steps")[: len(rows)] == rows
