"""Real processes that are killed, frozen, stuck, signalled or out of disk."""

import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import probes
import psutil
import pytest
from harness import (
    ENDLESS,
    QUIET,
    UNSHARE,
    can_unshare,
    final_values,
    is_alive,
    launcher,
    pid_of,
    probe,
    refusal,
    rollbacks,
    rows_with,
    survivors,
    train,
    wait_for,
)

from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.host.signals import stop_requests


def trains_on(run):
    steps = run.env_steps
    wait_for(lambda: run.env_steps > steps + 1000)


def replace(run, role, how):
    pid = pid_of(run, role)
    os.kill(pid, how)
    wait_for(lambda: pid_of(run, role) != pid)
    assert not is_alive(pid)


@pytest.mark.slow
def test_a_run_outlives_each_of_its_processes_then_stops_on_ctrl_c_and_resumes():
    run = Run("run")
    with launcher(*ENDLESS, "checkpoint.every_seconds=null", start_new_session=True) as process:
        trains_on(run)
        bystander = pid_of(run, "worker", 1)
        for role, how in (
            ("worker", signal.SIGKILL),
            ("worker", signal.SIGSTOP),
            ("evaluator", signal.SIGSTOP),
            ("chief", signal.SIGKILL),
        ):
            replace(run, role, how)
            trains_on(run)
        assert (pid_of(run, "worker", 1), run.status()["restarts"]) == (bystander, 4)
        assert not rollbacks(run), "a healthy server was rolled back"

        for count, how in enumerate((signal.SIGKILL, signal.SIGSTOP), 1):
            replace(run, "ps", how)
            wait_for(lambda n=count: sum('"rollback"' in line for line in lines(run)) == n)
            wait_for(lambda: rows_with(run, "worker"))
        chief = pid_of(run, "chief")
        psutil.Process(chief).parent().kill()  # the fork server
        wait_for(lambda: sum('"rollback"' in line for line in lines(run)) == 3)
        wait_for(lambda: rows_with(run, "worker"))

        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    assert (process.returncode, run.state) == (130, "interrupted"), output
    assert "worker-0 was frozen" in output and "python -m rl_suite run_dir=run" in output
    assert not survivors(run)
    header = Checkpoints(run).choose().header
    assert header.env_steps == run.env_steps > 0
    assert header.episodes == len(rows_with(run, "worker"))

    budget = header.env_steps + 160
    train(f"total_steps={budget}")
    assert (run.state, run.env_steps) == ("finished", budget)


PACED = """
import os, time
import gymnasium

class Paced(gymnasium.Wrapper):
    def step(self, action):
        time.sleep(0.01)
        with open("steps", "ab") as file:
            file.write(b".")
        return super().step(action)
"""


@pytest.mark.slow
def test_no_more_than_an_interval_is_ever_unsaved_however_chiefs_die():
    """The environment counts its own steps, of which at most 200 fit in an interval."""
    Path("paced.py").write_text(PACED)
    run, made = Run("run"), Path("steps")
    slowly = (
        "env.wrappers=[paced.Paced]",
        "algo.total_envs=1",
        "algo.unroll=5",
        "cluster.workers=1",
    )

    def safe_until(condition):
        def check():
            steps = made.stat().st_size if made.exists() else 0
            assert steps - max(Checkpoints(run).files(), default=0) <= 200 + 2 * 5
            return condition(steps)

        wait_for(check)

    with launcher(*ENDLESS, *slowly, "checkpoint.every_seconds=2"):
        safe_until(lambda steps: steps > 100)
        for how in (signal.SIGSTOP, signal.SIGSTOP, signal.SIGKILL, signal.SIGKILL):
            chief, before = pid_of(run, "chief"), made.stat().st_size
            os.kill(chief, how)
            safe_until(lambda _, old=chief: pid_of(run, "chief") != old)
            if how == signal.SIGKILL:  # its replacement works for most of an interval
                safe_until(lambda steps, since=before: steps > since + 220)
        assert run.status()["restarts"] == 4 and not rollbacks(run)


def lines(run):
    return run.metrics_file.read_text().splitlines()


@pytest.mark.slow
def test_a_fault_that_repeats_fails_the_run_with_its_traceback():
    with launcher(*QUIET, *probe("Broken"), "cluster.workers=1", "run_dir=run") as process:
        output = process.communicate(timeout=200)[0]
    run = Run("run")
    assert (process.returncode, run.state) == (1, "failed")
    for text in (output, run.error, (run.logs / "worker-0.log").read_text()):
        assert "Traceback" in text and "the probe broke" in text
    assert not survivors(run)


@pytest.mark.slow
def test_a_stuck_worker_is_replaced_and_one_that_keeps_sticking_fails_the_run():
    run, task = Run("run"), (*probe("Hangs", once=True), "cluster.workers=1", "total_steps=1e12")
    log = run.logs / "worker-0.log"
    with launcher(*QUIET, *task, "cluster.hang_seconds=5", "run_dir=run") as process:
        for hangs in (1, 2):
            trains_on(run)
            Path("hang").touch()
            wait_for(lambda n=hangs: log.read_text().count("in reward") == n)
            # On a crowded machine, so short a limit may cost another process its life too.
            wait_for(lambda n=hangs: run.status()["restarts"] >= n)
        trains_on(run)
        Path("hang").touch()
        output = process.communicate(timeout=120)[0]
    assert (process.returncode, run.state) == (1, "failed"), output
    assert all(words in run.error for words in ("cluster.hang_seconds", "probes.py", "in reward"))
    assert not survivors(run)


@pytest.mark.parametrize("algo", ["a3c", "impala"])
def test_the_piece_of_work_that_compiles_has_the_time_limit_of_a_start(monkeypatch, algo):
    allowances = []

    def noting(env, action):
        allowances.append(heartbeat.own.read()[1])
        return 0.0

    monkeypatch.setattr(probes.Dice, "reward", noting)
    heartbeat.own.beat()  # the launcher's check of the environment comes first
    train(*probe("Dice"), f"algo={algo}", "algo.total_envs=2", "total_steps=400")
    assert [each for each, _ in itertools.groupby(allowances)] == [1, heartbeat.SLOW, 1]


@pytest.fixture
def hangups():
    """Launchers inherit what this process does on SIGHUP, and the tests may run under `nohup`."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.parametrize(
    ("inherited", "heard"), [(signal.SIG_DFL, [signal.SIGHUP]), (signal.SIG_IGN, [])]
)
def test_a_hangup_asks_for_a_stop_except_under_nohup(hangups, inherited, heard):
    signal.signal(signal.SIGHUP, inherited)
    with stop_requests(None) as request:
        signal.raise_signal(signal.SIGHUP)
    assert request.signals == heard and signal.getsignal(signal.SIGHUP) == inherited


@pytest.mark.slow
def test_each_signal_saves_all_the_work_and_the_next_launcher_needs_no_help(capsys, hangups):
    run, saved = Run("run"), 0
    cases = (
        (signal.SIGTERM, os.killpg, "local"),
        (signal.SIGHUP, os.kill, "single"),
        (signal.SIGUSR2, os.killpg, "single"),
    )
    for number, send, cluster in cases:
        with launcher(*ENDLESS, f"cluster={cluster}", start_new_session=True) as process:
            wait_for(lambda before=saved: run.env_steps > before)
            assert "in use" in refusal(capsys, "run_dir=run")
            seen = run.env_steps
            send(process.pid, number)
            output = process.communicate(timeout=60)[0]
        assert (process.returncode, run.state) == (128 + number, "interrupted"), output
        assert "Resume with: python -m rl_suite run_dir=run" in output
        saved = Checkpoints(run).choose().header.env_steps
        assert saved >= seen and final_values(run)["agent"]["updates"] * 160 == saved


@pytest.mark.slow
def test_a_second_ctrl_c_does_not_wait_for_a_checkpoint():
    run = Run("run")
    with launcher(*QUIET, *probe("Hangs"), "total_steps=1e12", "run_dir=run") as process:
        trains_on(run)
        Path("hang").touch()  # so that the first must wait for the workers
        wait_for(lambda: psutil.Process(pid_of(run, "worker")).cpu_percent(0.3) == 0)
        process.send_signal(signal.SIGINT)
        wait_for(run.stop_file.exists)
        time.sleep(0.2)  # two within an instant count as one
        process.send_signal(signal.SIGINT)
        process.wait(60)
    assert (process.returncode, run.state) == (130, "interrupted")
    assert Checkpoints(run).choose().header.env_steps == 0
    assert not survivors(run)


FILL_THE_DISK = """
mount -t tmpfs -o size=8m none disk
"$@" > output 2>&1 &
until [ "$(ls disk/run/checkpoints 2> /dev/null | grep -c step)" -ge 2 ]; do sleep 0.1; done
while kill -0 $! 2> /dev/null; do
    if [ -e disk/run/.live/ballast ]; then cat /dev/zero >> disk/filler 2> /dev/null; fi
    sleep 0.2
done
wait $!
echo "exit $?" >> output
cp -r disk/run run
mount -o remount,ro disk && "$@" >> output 2>&1
echo "then $?" >> output
"""


@pytest.mark.skipif(not can_unshare("--mount"), reason="needs the right to make mount namespaces")
@pytest.mark.slow
def test_a_full_disk_fails_the_run_clearly_and_a_read_only_one_is_refused():
    Path("disk").mkdir()
    overrides = (*ENDLESS[:-1], "run_dir=disk/run", "checkpoint.every_seconds=0.5")
    script = [*UNSHARE, "--mount", "sh", "-c", FILL_THE_DISK, "sh"]
    subprocess.run([*script, sys.executable, "-m", "rl_suite", *overrides], timeout=300, check=True)
    output, run = Path("output").read_text(), Run("run")
    assert "No space left on device" in output and "Traceback" not in output
    assert "exit 1" in output and "Read-only file system" in output and "then 2" in output
    assert run.state == "failed" and "No space left" in run.error

    steps = Checkpoints(run).choose().header.env_steps
    assert steps and train(f"total_steps={steps + 160}").env_steps == steps + 160
