"""Who can reach a run, and what they can read of it."""

import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from harness import ENDLESS, UNSHARE, can_unshare, is_alive, launcher, refusal, wait_for

from rl_suite.runs.directory import Run

KEY = "5ec2e7" * 7
KNOCK = """
import socket, sys
for port in sys.argv[2:]:
    with socket.socket() as client:
        client.settimeout(5)
        print(client.connect_ex((sys.argv[1], int(port))) == 0)
"""
CONTROL = "import socket, sys; s = socket.create_server(('', 7001)); print(flush=True); input()"


@pytest.mark.skipif(
    not (shutil.which("ip") and can_unshare("--net")),
    reason="needs iproute2 and the right to make network namespaces",
)
@pytest.mark.slow
def test_another_host_cannot_reach_a_run_and_no_command_line_holds_the_key(monkeypatch):
    """The run's host and the client's are two network namespaces, joined by a cable."""
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    prefix = [*UNSHARE, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def inside(pid):
        return ["nsenter", "--target", str(pid), "--user", "--net", "--preserve-credentials"]

    def knock(pid, address, *ports):
        command = [*inside(pid), sys.executable, "-c", KNOCK, address, *map(str, ports)]
        return subprocess.check_output(command, text=True).split()

    run = Run("run")
    with launcher(*ENDLESS, "cluster.ps=2", "wandb.mode=offline", prefix=prefix) as host:
        wait_for(lambda: run.env_steps)
        stranger = [*inside(host.pid), "unshare", "--net", "sh", "-c", "echo; read line"]
        with (
            subprocess.Popen(
                [*inside(host.pid), sys.executable, "-c", CONTROL], **pipes
            ) as control,
            subprocess.Popen(stranger, **pipes) as client,
        ):
            assert control.stdout.readline() and client.stdout.readline()
            cable = f"ip link add v0 type veth peer name v1 netns {client.pid}"
            for pid, command in (
                (host.pid, f"{cable} && ip addr add 10.9.9.1/24 dev v0 && ip link set v0 up"),
                (client.pid, "ip addr add 10.9.9.2/24 dev v1 && ip link set v1 up"),
            ):
                subprocess.run([*inside(pid), "sh", "-c", command], check=True)

            tables = (Path(f"/proc/{host.pid}/net/{name}") for name in ("tcp", "tcp6"))
            rows = [
                line.split() for t in tables if t.exists() for line in t.read_text().splitlines()
            ]
            ports = {int(row[1].split(":")[1], 16) for row in rows if row[3] == "0A"} - {7001}
            assert knock(host.pid, "127.0.0.1", *ports) == ["True"] * len(ports) and len(ports) >= 2
            assert knock(client.pid, "10.9.9.1", 7001, *ports) == ["True"] + ["False"] * len(ports)

        family = psutil.Process(host.pid).children(recursive=True)
        assert not [p for p in family if is_alive(p.pid) and KEY in " ".join(p.cmdline())]
        host.terminate()
        assert KEY not in host.communicate(timeout=60)[0]
    assert not [p for p in run.path.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


def test_a_config_may_not_hold_the_key(monkeypatch, capsys):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    for override in (f"+wandb.api_key={KEY}", "wandb.tags=['${oc.env:WANDB_API_KEY}']"):
        message = refusal(capsys, "env=cartpole", override)
        assert "W&B key" in message and KEY not in message
