"""The end of a run waits for a save, however long that takes."""

import os
import signal
from pathlib import Path

import pytest
from harness import QUIET, launcher, probe, rows_with, survivors, wait_for

from rl_suite.runs.directory import Run
from rl_suite.runs.private import load_private

HELD_BACK = """
import pathlib, time
from rl_suite.algorithms.a3c import A3C
from rl_suite.runtime.roles import chief, trainer

chief.STOP_TIMEOUT_SECONDS, save = 0.5, trainer.save_private

def held_back(*arguments):
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    save(*arguments)

trainer.save_private = held_back
"""


@pytest.mark.slow
def test_a_save_that_outlasts_the_chief_is_waited_for(monkeypatch):
    Path("held_back.py").write_text(HELD_BACK)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    run, task = Run("run"), (*probe("Dice"), "algo._target_=held_back.A3C", "cluster.workers=1")
    with launcher(*QUIET, *task, "total_steps=1e12", "run_dir=run") as process:
        wait_for(lambda: run.env_steps)
        process.send_signal(signal.SIGTERM)
        assert any("Waiting for worker-0 to save" in line for line in process.stdout)
        Path("go").touch()
        assert process.wait() == 128 + signal.SIGTERM
    assert load_private(run, "worker-0").rng and not survivors(run)
    assert rows_with(run, "system/memory_gb")[0]["system/memory_gb"] > 0.3  # more than the chief's
