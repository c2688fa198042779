"""Ways for tests to plan, train and open runs."""

import contextlib
import subprocess
import sys
import time

import numpy as np
import psutil

from rl_suite.cli.main import main
from rl_suite.config.compose import Composer
from rl_suite.config.plan import plan
from rl_suite.envs.base import make_env
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import read_rows
from rl_suite.runtime.agents import build_algorithm, restore
from rl_suite.runtime.job import Job

QUIET = ("wandb.mode=disabled", "eval.every_steps=null", "eval.episodes=2")
CARTPOLE = ("env=cartpole", "algo.total_envs=8", "algo.unroll=20")
"""With rollouts of 160 steps, which tests of budgets count on."""


def probe(name, **kwargs):
    """The overrides that choose an environment of `probes.py`."""
    return [
        "env=gym",
        f"env.id=probes:{name}-v0",
        *(f"env.kwargs.{k}={v}" for k, v in kwargs.items()),
    ]


ENDLESS = (*QUIET, *probe("Dice"), "cluster.workers=2", "total_steps=1e12", "run_dir=run")
UNSHARE = ("unshare", "--user", "--map-root-user")


def job_for(*overrides):
    return plan(overrides, Composer())


def env_for(*overrides, num_envs=1, seed=0, step_cap=None):
    settings = job_for(*overrides).config.env
    return make_env(settings, num_envs, np.random.default_rng(seed), step_cap=step_cap)


def agent_for(*overrides):
    job = job_for(*overrides)
    return build_algorithm(job.config, job.spec)


def train(*overrides, run_dir="run", cluster="single"):
    """Trains to the end, with this process as the launcher."""
    assert main([*QUIET, f"cluster={cluster}", f"run_dir={run_dir}", *overrides]) == 0
    return Run(str(run_dir))


def trained_agent(run):
    job = Job.stored(run)
    agent = build_algorithm(job.config, job.spec)
    restore(agent, Checkpoints(run).choose(), str(run))
    return agent


def final_values(run):
    return Checkpoints(run).choose().shared


def rows_with(run, key):
    return [row for row in read_rows(run.metrics_file) if key in row]


def rollbacks(run):
    return [row for row in rows_with(run, "event") if row["event"] == "rollback"]


def refusal(capsys, *arguments):
    """The message with which a command is refused."""
    capsys.readouterr()
    assert main(arguments) == 2
    return capsys.readouterr().err


@contextlib.contextmanager
def launcher(*overrides, prefix=(), **options):
    """`python -m rl_suite` as a process of its own, which does not outlive the block."""
    command = [*prefix, sys.executable, "-m", "rl_suite", *overrides]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **(streams | options)) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def pid_of(run, role, index=0):
    processes = run.status()["processes"]
    return next(p["pid"] for p in processes if (p["role"], p["index"]) == (role, index))


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def survivors(run):
    return [process for process in run.status()["processes"] if is_alive(process["pid"])]


def can_unshare(*kinds):
    """Whether this user may make namespaces of these kinds."""
    return not subprocess.run([*UNSHARE, *kinds, "true"], capture_output=True).returncode
