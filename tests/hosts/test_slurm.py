"""Jobs on a real SLURM of two nodes, both on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from harness import QUIET, launcher, pid_of, probe, rows_with, wait_for

from rl_suite.runs.finding import find_runs

ROOT = Path(__file__).parents[2]
FOLDER = """it's my "study" (1)"""
SWEEP = ("-m", *QUIET, f"hydra.sweep.dir={FOLDER}")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("slurmctld", path="/usr/sbin"), reason="needs SLURM"),
]


@pytest.fixture(autouse=True)
def slurm(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        command = [ROOT / "launch/slurm-sandbox", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sandbox:
            try:
                assert "SLURM is up" in sandbox.stdout.readline()
                monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
                yield
            finally:
                sandbox.terminate()


def ask(*command):
    return subprocess.check_output(command, text=True).strip()


def states():
    return ask("squeue", "--noheader", "--states=all", "--sort=i", "--format=%T").split()


def sweep(*overrides):
    with launcher(*SWEEP, *overrides) as process:
        output = process.communicate(timeout=400)[0]
    return process.returncode, output + "".join(p.read_text() for p in Path().rglob("*_log.*"))


def only_run():
    wait_for(lambda: list(Path().rglob("status.json")))
    (run,) = find_runs(["."])
    return run


def hosts_at_work(run, attempt):
    workers = {row["worker"] for row in rows_with(run, "worker") if row["attempt"] == attempt}
    processes = run.status()["processes"]
    return {p["host"] for p in processes if p["role"] == "worker" and p["index"] in workers}


def test_a_two_by_two_sweep_fails_only_its_broken_jobs_and_then_submits_only_those():
    grid = ("env=gym", "env.id=probes:Broken-v0,probes:Dice-v0", "seed=0,1", "cluster=single")
    command = ("hydra/launcher=slurm", *grid, "total_steps=160", "wandb.name=a 'b' \"c\"")
    status, output = sweep(*command)
    assert status == 1 and "These jobs did not finish" in output, output
    runs = find_runs([FOLDER])
    assert [run.state for run in runs] == ["failed", "failed", "finished", "finished"]
    assert states() == ["FAILED", "FAILED", "COMPLETED", "COMPLETED"]
    assert runs[-1].read_config()["wandb"]["name"] == "a 'b' \"c\""
    assert "NumCPUs=1 " in ask("scontrol", "show", "job", "4")

    status, output = sweep(
        *command, "hydra.launcher.detach=true", "+hydra.launcher.additional_parameters.hold=true"
    )
    assert (status, states()[4:]) == (0, ["PENDING"] * 2), output
    status, output = sweep(*command, "hydra.launcher.mem_gb=1000")
    assert (
        status == 1
        and "SLURM refused" in output
        and "Traceback" not in output.split("SLURM refused")[0]
    )


def test_a_job_on_two_nodes_outlives_preemption_and_a_lost_node():
    task = (
        *probe("Dice"),
        "cluster.workers=2",
        "cluster.ps=2",
        "cluster.nodes=2",
        "max_seconds=12",
    )
    often = ("checkpoint.every_seconds=1", "wandb.mode=offline")
    with launcher(*SWEEP, "hydra/launcher=slurm", *task, *often) as process:
        run = only_run()
        wait_for(lambda: hosts_at_work(run, 0) == {"node1", "node2"})
        ask("scancel", "--signal=USR2", "1")
        wait_for(lambda: run.state == "interrupted")
        saved = run.env_steps
        wait_for(lambda: hosts_at_work(run, 1) == {"node1", "node2"})
        assert saved and not rows_with(run, "event"), "preemption lost work"

        _, second_launcher, *_ = psutil.Process(pid_of(run, "worker", 1)).parents()
        second_launcher.kill()
        ask("scontrol", "update", "nodename=node2", "state=down", "reason=test")
        wait_for(lambda: states() == ["PENDING"])
        ask("scontrol", "update", "nodename=node2", "state=resume")
        output = process.communicate(timeout=400)[0]
    assert (process.returncode, run.state, states()) == (0, "finished", ["COMPLETED"]), output
    assert run.status()["seconds"] >= 12 and hosts_at_work(run, 2) == {"node1", "node2"}
    wandb_id = json.loads(run.provenance_file.read_text())["id"]
    assert [p.name.rpartition("-")[2] for p in run.path.glob("wandb/offline-*")] == [wandb_id] * 3


def test_hydras_own_launcher_works_too():
    task = (*probe("Dice"), "cluster.workers=2", "total_steps=3200", "hydra.launcher.nodes=2")
    status, output = sweep("hydra/launcher=submitit_slurm", *task)
    assert status == 0, output
    assert only_run().state == "finished" and hosts_at_work(only_run(), 0) == {"node1", "node2"}


def test_the_plain_script_requeues_itself_and_the_sweep_script_submits(monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    task = (*QUIET, *probe("Dice"), "cluster.workers=2", "max_seconds=8", f"run_dir={FOLDER}")
    ask("sbatch", "--nodes=2", ROOT / "launch/train.sbatch", *task)
    run = only_run()
    wait_for(lambda: run.env_steps)
    ask("scancel", "--signal=USR2", "1")
    wait_for(lambda: states() == ["COMPLETED"], seconds=300)
    assert run.state == "finished" and hosts_at_work(run, 1) == {"node1", "node2"}

    held = "+hydra.launcher.additional_parameters.hold=true"
    assert len(re.findall(r"is SLURM's \d", ask(ROOT / "launch/sweep", "a study", held))) == 6
    assert os.path.isdir("a study")
