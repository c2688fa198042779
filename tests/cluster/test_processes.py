"""Whole runs, with real servers, workers and signals."""

import contextlib
import os
import pty
import re
import socket
import termios
from pathlib import Path

import psutil
import pytest
from harness import (
    ENDLESS,
    QUIET,
    final_values,
    is_alive,
    launcher,
    probe,
    rows_with,
    survivors,
    train,
    wait_for,
)

from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import standing_rows
from rl_suite.runs.private import load_private


@pytest.mark.slow
def test_a_sharded_cluster_learns_cartpole_and_leaves_nothing_behind():
    cluster = ("cluster.ps=2", "cluster.workers=3", "eval.episodes=10")
    with launcher("env=cartpole", *QUIET, *cluster, "total_steps=150_000") as process:
        output = process.communicate(timeout=400)[0]
    assert process.returncode == 0, output
    (run,) = map(Run, Path("outputs").iterdir())
    assert run.score >= 200  # a random policy scores about 22
    assert 150_000 <= run.env_steps <= 150_000 + 3 * 2 * 512
    assert final_values(run)["agent"]["updates"] == run.env_steps // 512
    assert {row["worker"] for row in rows_with(run, "worker")} == {0, 1, 2}

    processes = run.status()["processes"]
    assert [p["role"] for p in processes] == ["ps", "ps", "chief", *["worker"] * 3, "evaluator"]
    assert len({p["pid"] for p in processes}) == 7
    assert not survivors(run)
    assert (run.logs / "worker-2.log").exists()

    title, where, _, totals, devices, *progress, result, path = output.splitlines()
    assert "2 ps, 3 workers" in title and "5 or 6 for each worker" in totals and "CPU" in devices
    assert all(re.search("steps|Evaluation|Training used", line) for line in progress), output
    assert f"Score {run.score:.2f}" in result
    assert str(run) in where and str(run) in path


@pytest.mark.slow
def test_asynchronous_ddpg_learns_on_real_servers():
    run = train(
        *(*probe("Target"), "algo=ddpg", "network.hidden=[32,32]", "algo.batch_size=32"),
        *("algo.warmup_steps=200", "algo.normalize_observations=true", "total_steps=4000"),
        *("algo.asynchronous=true", "algo.total_envs=4"),
        *("cluster.ps=2", "cluster.workers=2", "eval.episodes=50"),
        cluster="local",
    )
    assert run.score > -0.03  # an untrained actor scores about -0.21
    replays = [load_private(run, f"worker-{index}").replay for index in (0, 1)]
    assert sum(len(replay["reward"]) for replay in replays) == run.env_steps


def test_no_two_workers_of_two_seeds_share_a_stream():
    scores = []
    for seed in (0, 1):
        run = train(
            *probe("Dice"), "cluster.workers=2", "total_steps=320", f"seed={seed}", run_dir=seed
        )
        scores += [row["episode/return"] for row in rows_with(run, "episode/return")]
    assert len(set(scores)) == len(scores) == 128


@pytest.mark.slow
@pytest.mark.thorough
def test_workers_differ_in_pythons_stream_behind_a_proxy_with_nobody_reading_the_output():
    overrides = (*probe("GlobalDice", source="python"), "cluster.workers=2", "max_seconds=3")
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        proxied = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
        proxied["http_proxy"] = f"http://127.0.0.1:{dead_proxy.getsockname()[1]}"
        with launcher(*QUIET, *overrides, "run_dir=run", env=proxied) as process:
            process.stdout.close()
            assert process.wait(timeout=120) == 0
    rows = [row for row in standing_rows(Run("run").metrics_file) if "worker" in row]
    assert {row["worker"] for row in rows} == {0, 1}
    assert len({row["episode/return"] for row in rows}) == len(rows)


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.thorough
def test_four_runs_started_at_once_keep_apart():
    budgets = [1600, 3200, 4800, 6400]
    common = (*QUIET, *probe("Dice"), "cluster.workers=1")
    with contextlib.ExitStack() as stack:
        launchers = [stack.enter_context(launcher(*common, f"total_steps={n}")) for n in budgets]
        outputs = [process.communicate(timeout=400)[0] for process in launchers]
    assert [process.returncode for process in launchers] == [0] * 4, outputs
    runs = list(map(Run, Path("outputs").iterdir()))
    assert sorted(run.env_steps for run in runs) == budgets
    assert all(final_values(run)["agent"]["updates"] * 160 == run.env_steps for run in runs)
