"""`cluster=manual`: launchers that are started one by one."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from harness import (
    QUIET,
    UNSHARE,
    can_unshare,
    is_alive,
    launcher,
    pid_of,
    probe,
    refusal,
    rollbacks,
    rows_with,
    survivors,
    wait_for,
)

from rl_suite.cli.main import main
from rl_suite.runs.directory import Run

LOCAL = (
    "cluster=manual",
    "cluster.ps_hosts=127.0.0.1",
    "cluster.worker_hosts=[localhost,localhost]",
)
TASKS = (("worker", 1), ("ps", 0), ("worker", 0))


def as_task(kind, index):
    return f"job_name={kind}", f"task_index={index}", "run_dir=run"


def workers_since(run, steps):
    return {row["worker"] for row in rows_with(run, "worker") if row["env_steps"] > steps}


def test_a_dry_run_prints_commands_that_work(capsys, monkeypatch):
    hosts = {"chief": ["a:1"], "worker": ["b:1"], "ps": ["c:2222", "[fd00::1]:2223"]}
    monkeypatch.setenv(
        "TF_CONFIG", json.dumps({"cluster": hosts, "task": {"type": "ps", "index": 1}})
    )
    assert main(["env=cartpole", "cluster=manual", "dry_run=true", "run_dir=my 'run'"]) == 0
    listed, commands = capsys.readouterr().out.split("in any order:\n")
    assert [" ".join(line.split()) for line in listed.splitlines()[3:-1]] == [
        *("chief-0 on a", "worker-0 on a", "evaluator-0 on a", "worker-1 on b"),
        *("ps-0 on c, port 2222", "ps-1 on fd00::1, port 2223"),
    ]
    monkeypatch.delenv("TF_CONFIG")
    words = shlex.split(commands.splitlines()[1].partition(": ")[2])
    assert words[-3:] == [
        f"run_dir={Run('my ' + repr('run')).path}",
        "job_name=worker",
        "task_index=1",
    ]
    assert main([*words[3:], "dry_run=true"]) == 0
    assert capsys.readouterr().out.startswith(listed)


def test_what_is_missing_is_named(capsys, monkeypatch):
    cases = {
        "give job_name": LOCAL,
        "has 2 entries": (*LOCAL, *as_task("worker", 2)),
        "needs a run_dir": (*LOCAL, *as_task("worker", 0)[:2]),
        "needs cluster.ps_hosts": ("cluster=manual", *as_task("ps", 0)),
        "ps_hosts.0 cannot be": (*LOCAL, "cluster.ps_hosts=a:port", *as_task("ps", 0)),
        "need cluster=manual": as_task("ps", 0),
        "srun --nodes=2": ("cluster.nodes=2",),
    }
    for cause, overrides in cases.items():
        assert cause in refusal(capsys, "env=cartpole", *overrides)

    brief = ("env=cartpole", *QUIET, *LOCAL, "cluster.peer_seconds=0.5")
    for task, absent in ((("ps", 0), "worker 0"), (("worker", 0), "worker 1 on localhost, ps 0")):
        assert main([*brief, *as_task(*task)]) == 1
        message = capsys.readouterr().err
        assert absent in message and "never appeared" in message and "not shared" in message
    monkeypatch.setenv("TF_CONFIG", "{}")
    assert "Cannot read TF_CONFIG" in refusal(capsys, "cluster=manual")


@pytest.mark.slow
def test_launchers_outlive_a_server_and_each_other_and_stop_together():
    run, common = Run("run"), (*QUIET, *probe("Dice"), *LOCAL, "total_steps=1e12")
    with contextlib.ExitStack() as stack:

        def start(*task):
            return stack.enter_context(launcher(*common, *as_task(*task)))

        def both_work():
            since = run.env_steps
            wait_for(lambda: workers_since(run, since) == {0, 1})

        worker, server, leader = (start(*task) for task in TASKS)
        both_work()
        twin = start("ps", 0)
        assert "ps 0 of run is in use" in twin.communicate(timeout=60)[0] and twin.returncode == 2
        os.kill(pid_of(run, "ps"), signal.SIGKILL)
        wait_for(lambda: rollbacks(run) and run.env_steps)
        both_work()

        worker.terminate()
        assert worker.wait(60) == 143 and run.state == "running"
        worker = start("worker", 1)
        both_work()

        chief = pid_of(run, "chief")
        leader.kill()
        wait_for(lambda: not is_alive(chief))
        leader = start("worker", 0)
        wait_for(
            lambda: len(rows_with(run, "attempt")) and rows_with(run, "attempt")[-1]["attempt"]
        )
        wait_for(lambda: workers_since(run, 0) == {0, 1})

        server.terminate()
        assert [each.wait(60) for each in (worker, server, leader)] == [143] * 3
        assert "run_dir=run job_name=ps task_index=0" in server.stdout.read()
    assert run.state == "interrupted" and run.env_steps and not survivors(run)


@pytest.mark.slow
@pytest.mark.thorough
def test_a_fault_on_another_host_fails_every_launcher():
    common = (*QUIET, *probe("Dice"), *LOCAL, "total_steps=1e12")
    with contextlib.ExitStack() as stack:
        launchers = [stack.enter_context(launcher(*common, *as_task(*task))) for task in TASKS]
        run = Run("run")
        wait_for(lambda: run.env_steps)
        killed = None
        while run.state == "running":
            if (pid := pid_of(run, "worker", 1)) != killed:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(killed := pid, signal.SIGKILL)
            time.sleep(0.1)
        assert [each.wait(60) for each in launchers] == [1] * 3
    assert run.error.startswith("At worker 1 on localhost: worker-1 was killed")


SPEAK = """
import pathlib, sys
from rl_suite.runtime.access.certificate import create_certificate
from rl_suite.runtime.access.gateway import dial_gateway
(file,) = pathlib.Path("run/.live").glob("*.pem")
if sys.argv[2] == "False":
    create_certificate(file := pathlib.Path("other.pem"))
try:
    server = dial_gateway((sys.argv[1], 2222), file)
    print("answered" if server.recv_into(memoryview(bytearray(1))) else "dropped")  # gRPC begins
except ConnectionRefusedError:
    print("closed")
except ConnectionError:
    print("refused")
"""

# Records the frames on this host's cable until its standard input closes.
CAPTURE = """
import select, socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap, open("capture", "wb") as file:
    tap.bind(("eth0", 3))  # of every protocol
    print(flush=True)
    while sys.stdin not in select.select([sys.stdin, tap], [], [])[0]:
        file.write(tap.recv(1 << 17))
"""


@pytest.fixture
def hosts():
    """The command prefixes of four network namespaces on one bridge, and of the bridge's own."""
    if not (shutil.which("ip") and can_unshare("--net")):
        pytest.skip("needs iproute2 and the right to make network namespaces")
    with contextlib.ExitStack() as stack:

        def hold(*prefix):
            command = [*prefix, "--net", "sh", "-c", "echo; read line"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = stack.enter_context(subprocess.Popen(command, **pipes))
            holder.stdout.readline()
            return holder.pid, [
                "nsenter",
                "-t",
                str(holder.pid),
                "-U",
                "-n",
                "--preserve-credentials",
            ]

        _, switch = hold(*UNSHARE)
        ip(switch, "link add hub type bridge", "link set hub up")
        inside = []
        for number in range(1, 5):
            pid, host = hold(*switch, "unshare")
            cable = f"link add port{number} type veth peer name eth0 netns {pid}"
            ip(switch, cable, f"link set port{number} master hub up")
            ip(host, "link set lo up", f"addr add 10.9.9.{number}/24 dev eth0", "link set eth0 up")
            inside.append(host)
        yield inside, switch


def ip(prefix, *commands):
    subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def speak(prefix, has_key=True, address="10.9.9.1"):
    command = [*prefix, sys.executable, "-c", SPEAK, address, str(has_key)]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.slow
def test_three_hosts_learn_cartpole_refuse_a_fourth_and_outlast_a_cut(hosts):
    (server, first, second, stranger), switch = hosts
    cluster = {"ps": ["10.9.9.1:2222"], "worker": ["10.9.9.2:2222", "10.9.9.3:2222"]}
    run, common = Run("run"), ("env=cartpole", *QUIET, "cluster=manual", "run_dir=run")
    with contextlib.ExitStack() as stack:
        launchers = []
        for prefix, (kind, index) in zip((second, server, first), TASKS, strict=True):
            task = json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})
            started = launcher(
                *common,
                "max_seconds=80",
                "eval.episodes=10",
                prefix=prefix,
                env=os.environ | {"TF_CONFIG": task},
            )
            launchers.append(stack.enter_context(started))
        wait_for(lambda: run.env_steps and workers_since(run, 0) == {0, 1})
        assert (speak(second), speak(stranger)) == ("answered", "refused")
        assert speak(second, has_key=False) == "refused"

        ip(switch, "link set port3 nomaster")
        time.sleep(3)  # for what was on its way to be counted
        cut = run.env_steps
        time.sleep(27)
        assert workers_since(run, cut) == {0}
        ip(switch, "link set port3 master hub")
        outputs = [each.communicate(timeout=200)[0] for each in launchers]
    assert [each.returncode for each in launchers] == [0] * 3, outputs
    assert workers_since(run, cut) == {0, 1} and "refused 10.9.9.4" in outputs[-1]
    assert run.score >= 200 and not survivors(run)  # a random policy scores about 22


@pytest.mark.slow
def test_a_chosen_network_carries_no_plain_text_and_any_address_needs_the_key(hosts):
    (server, first, _, stranger), _ = hosts
    for number, host in ((1, server), (2, first), (4, stranger)):
        ip(host, f"addr add 10.8.8.{number}/24 dev eth0")
    common = (*QUIET, *probe("Dice"), "cluster=manual", "total_steps=1e12")
    common += ("cluster.admit_all=true", "cluster.interface=10.8.8.0/24")
    common += ("cluster.ps_hosts=10.9.9.1:2222", "cluster.worker_hosts=10.9.9.2")
    run = Run("run")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([*server, sys.executable, "-c", CAPTURE], **pipes) as tap,
        contextlib.nullcontext(tap.stdout.readline()),
        launcher(*common, *as_task("ps", 0), prefix=server) as follower,
        launcher(*common, *as_task("worker", 0), prefix=first) as leader,
    ):
        wait_for(lambda: run.env_steps)
        answers = [speak(stranger, knows, "10.8.8.1") for knows in (True, False)]
        assert [*answers, speak(stranger)] == ["answered", "refused", "closed"]

        (file,) = run.live.glob("*.pem")
        key = file.read_bytes().splitlines()[1]
        assert (len(key), file.stat().st_mode & 0o777) == (64, 0o600)
        others = (path for path in run.path.rglob("*") if path.is_file() and path != file)
        family = [p for one in (leader, follower) for p in psutil.Process(one.pid).children(True)]
        exposed = [Path(f"/proc/{p.pid}/{n}") for p in family for n in ("cmdline", "environ")]
        for path in (*others, *exposed):
            with contextlib.suppress(FileNotFoundError):
                assert key not in path.read_bytes()
        leader.terminate()
        output = leader.communicate(timeout=60)[0]
    assert "can run code as you" in output and "10.8.8.4, which did not prove" in output
    captured = Path("capture").read_bytes()
    known = (b"PRI * HTTP/2.0", b"grpc", b"tensorflow", b"/job:ps", key)
    assert len(captured) > 100_000 and [text for text in known if text in captured] == []
