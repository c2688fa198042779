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
from harness import QUIET, launcher, pid_of, probe, rollbacks, rows_with, wait_for

from rl_suite.cli.main import main
from rl_suite.runs.finding import find_runs

ROOT = Path(__file__).parents[2]
FOLDER = """it's my "study" (1)"""
SWEEP = ("-m", *QUIET, f"hydra.sweep.dir={FOLDER}")
DETACHED = ("hydra/launcher=slurm", "hydra.launcher.detach=true")
AT_WORK = {"RUNNING", "SIGNALING", "COMPLETING"}
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("slurmctld", path="/usr/sbin"), reason="needs SLURM"),
]


@pytest.fixture(autouse=True)
def slurm(request, monkeypatch):
    """Its parameter, if it has one, is further lines for slurm.conf."""
    with tempfile.TemporaryDirectory() as folder:
        command = [ROOT / "launch/slurm-sandbox", folder, *getattr(request, "param", ())]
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


def listed(capsys):
    capsys.readouterr()
    assert main(["status", FOLDER, "--json"]) == 0
    return [row["state"] for row in json.loads(capsys.readouterr().out)]


def submit(how, *task, nodes=1):
    if how == "train.sbatch":
        script = ("--export", f"ALL,PYTHON={sys.executable}", ROOT / "launch/train.sbatch")
        ask("sbatch", f"--nodes={nodes}", *script, *QUIET, *task, f"run_dir={FOLDER}/plain")
        return ""
    status, output = sweep(*DETACHED, f"hydra.launcher.nodes={nodes}", *task)
    assert status == 0, output
    return output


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
    ask("scancel", "5", "6")
    for useless in ("+hydra.launcher.array_parallelism=2", "+hydra.launcher.partiton=main"):
        assert sweep(*command, useless)[0] == 2
    status, output = sweep(*command, "hydra.launcher.gres=gpu:1")  # which the sandbox lacks
    assert "hydra.launcher.mem_gb=4" in output, output
    assert (
        status == 1
        and "SLURM refused" in output
        and "Traceback" not in output.split("SLURM refused")[0]
    )


def test_a_job_on_two_nodes_outlives_its_time_limit_and_a_lost_node():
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
        assert saved and not rollbacks(run), "the requeue lost work"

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


@pytest.mark.parametrize("how", ["the launcher", "train.sbatch"])
@pytest.mark.usually("the launcher")
def test_a_job_that_a_higher_partition_preempts_is_requeued_and_finishes(how, capsys):
    task = (*probe("Dice"), "cluster.workers=2", "max_seconds=10", "wandb.mode=offline")
    submit(how, *task, nodes=2)
    run = only_run()
    wait_for(lambda: run.env_steps)
    ask("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--wrap=sleep 600")
    wait_for(lambda: states()[0] not in AT_WORK)
    assert (states()[0], run.state) == ("PENDING", "interrupted")
    saved = run.env_steps
    if how == "the launcher":
        assert "is queued as SLURM's 1" in submit(how, *task, nodes=2)
        assert listed(capsys) == ["queued"]

    ask("scancel", "2")
    wait_for(lambda: states() == ["COMPLETED", "CANCELLED"], seconds=300)
    assert run.state == "finished" and run.env_steps > saved
    assert not rollbacks(run), "pre-emption lost work"
    wandb_id = json.loads(run.provenance_file.read_text())["id"]
    assert [p.name.rpartition("-")[2] for p in run.path.glob("wandb/offline-*")] == [wandb_id] * 2


def test_scancel_stops_a_job_for_good(capsys):
    task = (*probe("Dice"), "cluster=single", "total_steps=1e12")
    for how in ("the launcher", "train.sbatch"):
        submit(how, *task)
    wait_for(lambda: len(list(Path().rglob("status.json"))) == 2)
    runs = find_runs([FOLDER])
    wait_for(lambda: all(run.env_steps for run in runs))
    ask("scancel", "1", "2")
    wait_for(lambda: not AT_WORK & set(states()))
    assert states() == ["CANCELLED"] * 2 and listed(capsys) == ["interrupted"] * 2


@pytest.mark.parametrize("slurm", [["PartitionName=secret Nodes=ALL Hidden=YES"]], indirect=True)
@pytest.mark.thorough
def test_a_repeated_sweep_leaves_its_queued_jobs_alone(capsys, monkeypatch):
    if os.getuid() == 0:  # nothing is hidden from root
        Path(os.environ["SLURM_CONF"]).parent.chmod(0o755)
        as_nobody = f"setpriv --reuid=65534 --regid=65534 --clear-groups {shutil.which('squeue')}"
        Path("squeue").write_text(f'#!/bin/sh\nexec {as_nobody} "$@"\n')
        Path("squeue").chmod(0o755)
        monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    held = ("hydra.launcher.partition=secret", "+hydra.launcher.additional_parameters.hold=true")
    task = ("env=cartpole", "cluster=single", *held)
    with launcher(*SWEEP, "hydra/launcher=submitit_slurm", *task, "seed=0,1"):
        wait_for(lambda: len(list(Path().rglob("slurm.json"))) == 2)
    monkeypatch.setenv("SQUEUE_PARTITION", "main")

    def repeat():
        status, output = sweep(*DETACHED, *task, "seed=0,1,2")
        return status, len(re.findall(r"is SLURM's \d", output))

    assert (repeat(), repeat(), listed(capsys)) == ((0, 1), (0, 0), ["queued"] * 3)

    ask("scancel", "1_0")
    note = next(Path().glob("*/*seed=2*/slurm.json"))  # as if another job now had this one's id
    note.write_text(json.dumps(json.loads(note.read_text()) | {"script": "/another.sh"}))
    assert (listed(capsys), repeat()) == (["unstarted", "queued", "unstarted"], (0, 2))

    Path("empty.conf").touch()
    monkeypatch.setenv("SLURM_CONF", str(Path("empty.conf").absolute()))
    status, output = sweep(*DETACHED, *task, "seed=0")
    assert status == 1 and "Nothing was submitted" in output, output


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("slurm", [["TaskPlugin=task/affinity"]], indirect=True)
@pytest.mark.parametrize("name", ["slurm", "submitit_slurm"])
def test_a_job_gets_the_cores_that_it_asked_for(name, monkeypatch):
    monkeypatch.setenv("SLURM_CPU_BIND", "cores")
    task = (*probe("Dice"), "cluster=single", "total_steps=1e12", "hydra.launcher.cpus_per_task=2")
    with launcher(*SWEEP, f"hydra/launcher={name}", *task):
        assert len(os.sched_getaffinity(only_run().status()["launcher"]["pid"])) == 2
    ask("scancel", "1")
    wait_for(lambda: states() == ["CANCELLED"])


@pytest.mark.thorough
def test_hydras_own_launcher_works_too():
    task = (*probe("Dice"), "cluster.workers=2", "total_steps=3200", "hydra.launcher.nodes=2")
    status, output = sweep("hydra/launcher=submitit_slurm", *task)
    assert status == 0, output
    assert only_run().state == "finished" and hosts_at_work(only_run(), 0) == {"node1", "node2"}


@pytest.mark.thorough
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


@pytest.mark.thorough
def test_a_population_takes_its_turns_as_jobs():
    rules = (f"hydra.sweeper.{word}" for word in ("members=3", "interval=256", "final_episodes=2"))
    task = ("env=cartpole", "algo=ppo", "cluster=single", "algo.total_envs=4", "total_steps=512")
    varied = ("algo.minibatch_size=32", "algo.unroll=16,17,64")
    status, output = sweep("hydra/launcher=slurm", "hydra/sweeper=pbt", *rules, *task, *varied)
    assert status == 0 and "follows member" in output, output
    assert set(states()) == {"COMPLETED"}


@pytest.mark.thorough
def test_a_baseline_is_submitted_once_and_recorded_by_its_job():
    command = [sys.executable, ROOT / "benchmarks/matrix.py", "--only=cartpole-ppo-seed11"]
    for _ in range(2):
        ask(*command, f"--runs={FOLDER}", "--results=records", "--sbatch=--mem=0")
    wait_for(lambda: not {*AT_WORK, "PENDING"} & {*states()}, 400)
    assert states() == ["COMPLETED"]
    assert json.loads(Path("records/cartpole-ppo-seed11.json").read_text())["score"] > 400
