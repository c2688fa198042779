"""Runs on a stand-in for NFS and Lustre, and in folders that do not stay where they were."""

import contextlib
import errno
import fcntl
import os
import shutil
import socket
import stat
import sys
import time
from pathlib import Path

import pytest
from harness import ENDLESS, QUIET, launcher, probe, survivors, train, wait_for

from rl_suite.errors import Refusal
from rl_suite.runs import locking
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json, write_json
from rl_suite.runs.ownership import FolderLost, Ownership
from rl_suite.runs.provenance import record_attempt


@pytest.fixture
def file_server(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("file_server")), os.pathsep)


@pytest.mark.slow
def test_with_no_flock_a_run_excludes_a_second_and_resumes_after_a_kill(file_server, monkeypatch):
    monkeypatch.setenv("FLOCK_ERROR", "ENOLCK")
    run = Run("run")
    with launcher(*ENDLESS, "cluster=single"):
        wait_for(lambda: run.env_steps)
        with launcher("run_dir=run") as second:
            assert "in use" in second.communicate(timeout=60)[0] and second.returncode == 2
    with launcher("run_dir=run", "total_steps=160") as process:
        output = process.communicate(timeout=120)[0]
    assert run.state == "finished" and "Waiting" not in output


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_with_no_flock_a_dead_nodes_lock_runs_out(code, monkeypatch):
    def no_flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(locking, "LEASE_SECONDS", 1.5)
    run, lease = Run("run"), Path("run/.lock.lease")
    with run.locked():
        with pytest.raises(Refusal, match="in use"), Run("run").locked():
            pass
        elsewhere = lease.read_text().replace(socket.gethostname(), "dead-node")
    assert "dead-node" in elsewhere
    lease.write_text(elsewhere)
    with run.locked():
        assert "dead-node" not in lease.read_text()


@pytest.mark.slow
def test_a_run_makes_few_path_calls_and_its_live_files_are_private(file_server):
    run, calls = Run("run"), Path("calls")
    with launcher(*ENDLESS, "wandb.mode=offline", "tensorboard=true", umask=0):
        wait_for(lambda: run.env_steps and "W&B is offline" in run.notices_file.read_text())
        before, began = calls.read_text(), time.monotonic()
        time.sleep(10)
        made = calls.read_text().removeprefix(before).splitlines()
        assert 1 < len(made) / (time.monotonic() - began) < 5, made
        assert stat.S_IMODE(run.live.stat().st_mode) == 0o700
        assert {stat.S_IMODE(path.stat().st_mode) for path in run.live.iterdir()} == {0o600}
        assert stat.S_IMODE(run.status_file.stat().st_mode) == 0o666


@pytest.mark.slow
@pytest.mark.thorough
def test_two_hosts_ride_out_stale_handles_and_missed_files(file_server):
    run, hosts = Run("run"), ("cluster.ps_hosts=localhost", "cluster.worker_hosts=localhost")
    common = (*QUIET, *probe("Dice"), "cluster=manual", *hosts, "run_dir=run", "task_index=0")
    often = ("checkpoint.every_seconds=1", "eval.every_steps=5000", "max_seconds=8")
    with contextlib.ExitStack() as stack:
        launchers = [
            stack.enter_context(launcher(*common, *often, f"job_name={name}"))
            for name in ("ps", "worker")
        ]
        wait_for(lambda: run.env_steps)
        Path("flaky").touch()
        # Unlike a single missed call, this is how NFS's cache of absent names shows.
        run.launcher_file("worker 0").unlink()
        outputs = [each.communicate(timeout=120)[0] for each in launchers]
    assert [each.returncode for each in launchers] == [0, 0], outputs
    assert (run.state, run.status()["restarts"]) == ("finished", 0), outputs
    assert Checkpoints(run).choose().header.env_steps == run.env_steps
    assert not list(run.checkpoints.glob("*.damaged"))


def test_a_replace_that_windows_denies_is_tried_again(monkeypatch):
    """With a stand-in for Windows, which denies it while a reader has the file open."""
    replace, denials = os.replace, []

    def deny(*paths):
        if denials:
            raise denials.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", deny)
    denials += [PermissionError(errno.EACCES, "Access is denied")] * 4
    with pytest.raises(PermissionError):
        write_json(Path("status.json"), {"on": "linux"})
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        write_json(Path("status.json"), {"on": "windows"})
    assert read_json(Path("status.json")) == {"on": "windows"} and not denials


@pytest.mark.slow
@pytest.mark.parametrize(("cluster", "is_deleted"), [("local", False), ("single", True)])
@pytest.mark.usually("local")
def test_a_run_says_that_its_folder_is_gone(cluster, is_deleted):
    run, moved = Run("run"), Run("moved")
    with launcher(*ENDLESS, f"cluster={cluster}", "checkpoint.every_seconds=1") as process:
        wait_for(lambda: len(Checkpoints(run).files()) > 1)
        if is_deleted:
            shutil.rmtree(run, ignore_errors=True)
        else:
            run.path.rename(moved)
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 1 and f"{run.path} is gone" in output, output
    assert not any(words in output for words in ("Resume with", "unharmed", "Traceback")), output
    if not is_deleted:
        assert not run.path.exists() and not survivors(moved)
        steps = Checkpoints(moved).choose().header.env_steps
        assert train(f"total_steps={steps + 160}", run_dir="moved").env_steps == steps + 160


def test_a_launcher_knows_when_the_folder_at_its_path_is_no_longer_its_own():
    run = Run("run")
    run.path.mkdir()
    record_attempt(run, ["first"])
    leader, follower = Ownership(run, is_leader=True), Ownership(run, is_leader=False)
    record_attempt(run, ["second"])
    with pytest.raises(FolderLost, match="taken over"):
        leader.poll()
    follower.poll()
    run.path.rename("moved")
    run.path.mkdir()
    record_attempt(run, ["a new run"])
    with pytest.raises(FolderLost, match="is gone"), follower.confirmed():
        raise OSError("a symptom")
