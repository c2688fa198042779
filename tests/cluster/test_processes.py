"""Whole runs, with real servers, workers and signals."""

import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import termios
from pathlib import Path

import psutil
import pytest
from harness import (
    QUIET,
    final_values,
    is_alive,
    launcher,
    pid_of,
    probe,
    rows_with,
    train,
    wait_for,
)

from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run

ENDLESS = (*QUIET, *probe("Dice"), "cluster.workers=2", "total_steps=1e12", "run_dir=run")


def survivors(run):
    return [process for process in run.status()["processes"] if is_alive(process["pid"])]


def test_a_sharded_cluster_learns_cartpole_and_leaves_nothing_behind():
    cluster = ("cluster.ps=2", "cluster.workers=3", "eval.episodes=10")
    with launcher("env=cartpole", *QUIET, *cluster, "total_steps=150_000") as process:
        output = process.communicate(timeout=400)[0]
    assert process.returncode == 0, output
    (run,) = map(Run, Path("outputs").iterdir())
    assert run.score >= 200  # a random policy scores about 22
    assert 150_000 <= run.env_steps <= 150_000 + 3 * 2 * 512
    assert final_values(run)["agent"]["updates"] * 512 == run.env_steps
    assert {row["worker"] for row in rows_with(run, "worker")} == {0, 1, 2}

    processes = run.status()["processes"]
    assert [p["role"] for p in processes] == ["ps", "ps", "chief", *["worker"] * 3, "evaluator"]
    assert len({p["pid"] for p in processes}) == 7
    assert not survivors(run)
    assert (run.logs / "worker-2.log").exists()

    title, where, *progress, result, path = output.splitlines()
    assert "2 ps, 3 workers" in title
    assert all("steps" in line or "Evaluation" in line for line in progress), output
    assert f"Score {run.score:.2f}" in result
    assert str(run) in where and str(run) in path


def test_asynchronous_ddpg_learns_on_real_servers():
    run = train(
        *(*probe("Target"), "algo=ddpg", "network.hidden=[32,32]", "algo.batch_size=32"),
        *("algo.warmup_steps=200", "algo.normalize_observations=true", "total_steps=4000"),
        *("cluster.ps=2", "cluster.workers=2", "eval.episodes=50"),
        cluster="local",
    )
    assert run.score > -0.03  # an untrained actor scores about -0.21
    replays = [Checkpoints(run).load_private(f"worker-{index}")[1] for index in (0, 1)]
    assert sum(len(replay["reward"]) for replay in replays) == run.env_steps


def test_no_two_workers_of_two_seeds_share_a_stream():
    scores = []
    for seed in (0, 1):
        run = train(
            *probe("Dice"), "cluster.workers=2", "total_steps=320", f"seed={seed}", run_dir=seed
        )
        scores += [row["episode/return"] for row in rows_with(run, "episode/return")]
    assert len(set(scores)) == len(scores) == 128


def test_workers_differ_in_pythons_stream_behind_a_proxy_with_nobody_reading_the_output():
    overrides = (*probe("GlobalDice", source="python"), "cluster.workers=2", "max_seconds=3")
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        proxied = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
        proxied["http_proxy"] = f"http://127.0.0.1:{dead_proxy.getsockname()[1]}"
        with launcher(*QUIET, *overrides, "run_dir=run", env=proxied) as process:
            process.stdout.close()
            assert process.wait(timeout=120) == 0
    rows = rows_with(Run("run"), "worker")
    assert {row["worker"] for row in rows} == {0, 1}
    assert len({row["episode/return"] for row in rows}) == len(rows)


def test_a_run_outlives_each_of_its_processes_then_stops_on_ctrl_c_and_resumes():
    run = Run("run")

    def trains_on():
        steps = run.env_steps
        wait_for(lambda: run.env_steps > steps + 1000)

    def kill(role):
        pid = pid_of(run, role)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: pid_of(run, role) != pid)
        trains_on()

    with launcher(*ENDLESS, "checkpoint.every_seconds=null", start_new_session=True) as process:
        trains_on()
        bystander = pid_of(run, "worker", 1)
        for role in ("worker", "evaluator", "chief"):
            kill(role)
        assert pid_of(run, "worker", 1) == bystander
        assert not rows_with(run, "event"), "a healthy server was rolled back"

        os.kill(pid_of(run, "ps"), signal.SIGKILL)
        wait_for(lambda: rows_with(run, "event"))
        wait_for(lambda: rows_with(run, "worker"))
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    assert (process.returncode, run.state) == (130, "interrupted"), output
    assert "python -m rl_suite run_dir=run" in output
    assert not survivors(run)
    header = Checkpoints(run).choose().header
    assert header.env_steps == run.env_steps > 0
    assert header.episodes == len(rows_with(run, "worker"))

    budget = header.env_steps + 160
    train(f"total_steps={budget}")
    assert (run.state, run.env_steps) == ("finished", budget)


def test_a_fault_that_repeats_fails_the_run_with_its_traceback():
    with launcher(*QUIET, *probe("Broken"), "cluster.workers=1", "run_dir=run") as process:
        output = process.communicate(timeout=200)[0]
    run = Run("run")
    assert (process.returncode, run.state) == (1, "failed")
    for text in (output, run.error, (run.logs / "worker-0.log").read_text()):
        assert "Traceback" in text and "the probe broke" in text
    assert not survivors(run)


def test_a_terminal_gets_one_bar_and_a_killed_launcher_leaves_no_process():
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with launcher(*ENDLESS, "wandb.mode=offline", stdout=terminal) as process:
        shown = b""
        while shown.count(b" left") < 3:
            shown += os.read(screen, 4096)
        family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    wait_for(lambda: not any(map(is_alive, family)), seconds=60)
    assert len(family) >= 7
    bar = shown.decode(errors="ignore").rpartition("\n")[2]
    assert all(part in bar for part in ("%|", " steps, ", "/s, score "))
    os.close(screen)
    os.close(terminal)


KNOCK = """
import socket, sys
plain = socket.create_server(("", 0))
for host, port in (("10.9.9.1", plain.getsockname()[1]), ("127.0.0.1", 7000), ("10.9.9.1", 7000)):
    with socket.socket() as visitor:
        print(visitor.connect_ex((host, port)) == 0)
"""


def test_servers_admit_loopback_connections_only():
    """In a network namespace of its own, which has a second device with an address."""
    isolated = ["unshare", "--user", "--map-root-user", "--net"]
    if not shutil.which("ip") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs iproute2 and the right to make network namespaces")
    network = (
        "ip link set lo up && ip link add v0 type veth peer name v1 && ip link set v0 up && "
        'ip link set v1 up && ip addr add 10.9.9.1/24 dev v0 && exec "$@"'
    )
    prefix = [*isolated, "sh", "-c", network, "sh"]
    with launcher(*ENDLESS, "cluster.port=7000", prefix=prefix) as process:
        wait_for(lambda: Run("run").env_steps)
        enter = [
            "nsenter",
            "--target",
            str(process.pid),
            "--user",
            "--net",
            "--preserve-credentials",
        ]
        answers = subprocess.check_output([*enter, sys.executable, "-c", KNOCK], text=True)
    assert answers.split() == ["True", "True", "False"]
