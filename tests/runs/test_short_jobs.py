"""Jobs share their imports, and nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from harness import QUIET, final_values, is_alive, launcher, wait_for

from rl_suite.runs.directory import Run
from rl_suite.runtime.host.helpers import NOTHING, Helper

PLUG_IN = """
import os, pathlib, gymnasium, numpy

class Paying(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)

    def __init__(self, does=None):
        self.does = does
        if does == "crash":
            os._exit(3)
        if does == "spoil":
            numpy.bonus, os.environ["BONUS"] = 100, "1000"

    def reset(self, seed=None, options=None):
        return numpy.zeros(1, "f"), {}

    def step(self, action):
        if self.does == "edit":
            pathlib.Path("edited").write_text(SOURCE.replace("PAY = " + "1", "PAY = 20"))
            os.replace("edited", __file__)
        bonus = getattr(numpy, "bonus", 0) + int(os.environ.get("BONUS", 0))
        return numpy.zeros(1, "f"), PAY + bonus, True, False, {}

PAY = 1
SOURCE = pathlib.Path(__file__).read_text()
gymnasium.register("Paying-v0", Paying)
"""
TINY = (*QUIET, "env=gym", "env.id=paying:Paying-v0", "total_steps=100", "network.hidden=[4]")


def ask(code):
    """What a helper prints, and its exit status."""
    with open(os.devnull) as nothing, open("answer", "w") as answer:
        descriptors = [nothing.fileno(), answer.fileno(), answer.fileno()]
        status = Helper(NOTHING, "builtins:exec", code, {}, descriptors=descriptors).wait()
    return Path("answer").read_text().strip(), status


def test_a_helper_starts_as_its_caller_is_now(monkeypatch):
    parent = ask("import os, numpy; numpy.spoilt = True; print(os.getppid())")[0]
    Path("here").mkdir()
    monkeypatch.chdir("here")
    monkeypatch.setenv("WORD", "new")
    monkeypatch.syspath_prepend(".")
    code = "import os, numpy, own; print(os.getppid(), os.environ['WORD'], own.x, os.listdir())"
    for number in (1, 22):
        Path("own.py").write_text(f"x = {number}")
        words, status = ask(f"{code}; raise SystemExit(7 + hasattr(numpy, 'spoilt'))")
        assert words.startswith(f"{parent} new {number} ") and "own.py" in words and status == 7
    assert ask("import os; os.abort()")[1] == -6


@pytest.mark.parametrize("generation", [1, 2])
def test_a_zygote_that_is_killed_is_replaced(generation):
    pid = int(ask("import os; print(os.getppid())")[0])
    (psutil.Process(pid).parent() if generation == 1 else psutil.Process(pid)).kill()
    wait_for(lambda: not is_alive(pid))
    assert ask("print('again')") == ("again", 0)


def test_a_setting_that_is_read_at_import_gets_a_new_zygote(monkeypatch):
    before = ask("import os; print(os.getppid())")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert ask("import os; print(os.getppid())") != before


@pytest.mark.slow
@pytest.mark.parametrize("cluster", ["single", "local"])
def test_no_job_of_a_sweep_touches_the_next_and_nothing_outlives_it(cluster):
    Path("paying.py").write_text(PLUG_IN)
    jobs = ("env.kwargs.does=spoil,crash,edit,rest", "hydra.sweep.subdir=${env.kwargs.does}")
    family = set()
    with launcher("-m", *TINY, f"cluster={cluster}", "hydra.sweep.dir=s", *jobs) as sweep:
        watch = lambda: family.update(psutil.Process(sweep.pid).children(recursive=True))  # noqa: E731
        wait_for(lambda: watch() or sweep.poll() is not None)
        assert (
            sweep.returncode == 1
            and "crash: Its process ended with status 3" in sweep.stdout.read()
        )
    assert (Run("s/spoil").score, Run("s/rest").score) == (1101, 20)
    wait_for(lambda: not any(is_alive(each.pid) for each in family), seconds=10)


@pytest.mark.slow
def test_a_seeded_job_gives_the_same_weights_in_a_sweep_as_alone():
    words = (*QUIET, "env=cartpole", "algo=ppo", "cluster=single", "total_steps=4096")
    for more in (("-m", "seed=2,1", "hydra.sweep.dir=s"), ("seed=1", "run_dir=alone")):
        subprocess.run([sys.executable, "-m", "rl_suite", *words, *more], check=True, timeout=200)
    swept = Run(next(Path("s").glob("*seed=1*")))
    weights = [final_values(run)["agent"]["actor_critic"] for run in (swept, Run("alone"))]
    assert np.array_equal(*weights)
