"""A server is its owner's alone: against other users of its host, and of other hosts."""

import errno
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from harness import ENDLESS, job_for, launcher, pid_of, refusal, wait_for

from rl_suite.cli.main import main
from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run
from rl_suite.runtime.access import gateway, listeners, proxy

OWNER, STRANGER = 60001, 60002
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to take a second uid")

BECOME = """
def become(user):
    if user != os.getuid():
        os.setgroups([]), os.setgid(user), os.setuid(user)
        ctypes.CDLL(None).prctl(4, 1)  # dumpable, as a process that began as this user is
"""

# Between gRPC's bind and the start, clients come to its port on every address.
SERVE = f"""
import ctypes, json, os, socket, sys
from rl_suite.runtime.ps import server
{BECOME}
create, early = server._create, []
def create_and_visit(host, port, threads):
    created = create(host, port, threads)
    for address in ["127.0.0.1", "127.0.0.2", "::1"] * 10 * bool(port):
        try:
            early.append(socket.create_connection((address, port), timeout=60))
        except OSError:
            assert address == "::1"
    return created
def hears(client):
    try:
        return bool(client.recv(1))
    except ConnectionResetError:
        return False
server._create = create_and_visit
become(int(sys.argv[1]))
servers = [server.start_server("127.0.0.1", 0, 2, private) for private in (True, False)]
print(json.dumps([[each.address for each in servers], list(map(hears, early))]), flush=True)
sys.stdin.read()
"""

KNOCK = f"""
import ctypes, os, socket, sys
{BECOME}
become(int(sys.argv[1]))
for place in sys.argv[2:]:
    try:
        if place.startswith("/"):
            os.close(os.open(place, os.O_PATH))
            print("opened")
            continue
        family, host = socket.AF_INET, "127.0.0.1"
        if place.startswith("6:"):  # as gRPC connects
            family, host = socket.AF_INET6, "::ffff:127.0.0.1"
        with socket.socket(family) as client:
            client.connect((host.encode(), int(place.rpartition(":")[2])))
            print("answered" if client.recv(1) else "refused")  # gRPC speaks first
    except (ConnectionResetError, PermissionError, FileNotFoundError):
        print("refused")
"""

WRITE_FILES = f"""
import ctypes, os, sys
import tensorflow as tf
{BECOME}
def write(address, path):
    config = tf.compat.v1.ConfigProto(operation_timeout_in_ms=3000)
    with tf.Graph().as_default():
        tf.compat.v1.Session(address, config=config).run(tf.io.write_file(path, "mine"))
write("", os.devnull)  # imports what the stranger may not be allowed to read
become({STRANGER})
for name, address in zip(("private", "open"), sys.argv[2:]):
    try:
        write(f"grpc://{{address}}", f"{{sys.argv[1]}}/{{name}}")
    except tf.errors.OpError:
        pass
os._exit(0)
"""


@pytest.fixture(scope="module")
def served():
    """A process of an ordinary user, with a private server and an open one."""
    command = [sys.executable, "-c", SERVE, str(os.geteuid() or OWNER)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as servers:
        try:
            yield servers.pid, *json.loads(servers.stdout.readline())
        finally:
            servers.kill()


def knock(user, *places):
    command = [sys.executable, "-c", KNOCK, str(user), *map(str, places)]
    return subprocess.check_output(command, text=True, timeout=60).split()


def ports_of(pid):
    return {c.laddr.port for c in psutil.Process(pid).net_connections() if c.status == "LISTEN"}


@as_root
def test_a_private_server_answers_its_owner_alone(served):
    pid, (private, open_to_all), _ = served
    assert {f"127.0.0.1:{port}" for port in ports_of(pid)} == {private, open_to_all}
    ways = [private, *[f"6:{private}"] * socket.has_dualstack_ipv6()]
    assert set(knock(OWNER, *ways)) == {"answered"}
    assert set(knock(STRANGER, *ways) + knock(0, *ways)) == {"refused"}
    assert knock(STRANGER, open_to_all) == ["answered"]

    files = [f for f in Path(f"/proc/{pid}/fd").iterdir() if "socket (deleted)" in os.readlink(f)]
    assert (knock(OWNER, *files), knock(STRANGER, *files)) == (["opened"], ["refused"])


def test_nobody_reaches_a_server_between_its_bind_and_its_start(served):
    _, _, heard = served
    assert len(heard) >= 20 and not any(heard)


@as_root
@pytest.mark.slow
def test_another_user_s_graph_writes_a_file_only_through_an_open_server(served):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, OWNER, OWNER)
        subprocess.run([sys.executable, "-c", WRITE_FILES, folder, *served[1]], check=True)
        assert os.listdir(folder) == ["open"]


def test_a_client_that_has_left_is_nobody():
    """The kernel lists its socket as root's, and what it sent can still be read."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname())
        with listener.accept()[0] as accepted:
            assert proxy.user_of(accepted) == os.geteuid()
            client.close()
            assert proxy.user_of(accepted) is None


@as_root
@pytest.mark.slow
def test_a_run_refuses_another_user_at_every_port_and_trains_on():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    run = Run("run")
    with launcher(*ENDLESS, f"cluster.port={port}", "network.hidden=[256,256]") as started:
        wait_for(lambda: run.env_steps)
        family = psutil.Process(started.pid).children(recursive=True)
        assert set().union(*(ports_of(process.pid) for process in family)) == {port}
        files = Path(f"/proc/{pid_of(run, 'worker')}/fd").iterdir()
        places = [port, *(file for file in files if "rl_suite-" in os.path.realpath(file))]
        assert knock(0, *places)[:2] == ["answered", "opened"]
        assert set(knock(STRANGER, *places)) == {"refused"}
        steps = run.env_steps
        wait_for(lambda: run.env_steps > steps)
        started.terminate()
        assert f"refused user {STRANGER}" in started.communicate(timeout=60)[0]


def unsupported(*_):
    raise OSError(errno.ENOPROTOOPT, "Protocol not available")


@pytest.mark.parametrize(
    ("module", "name", "stand_in", "lack"),
    [
        (proxy, "_users", lambda *_: [], "say which user"),
        (proxy, "_users", lambda *_: [os.geteuid() + 1], "say which user"),
        (listeners, "_placeholder", unsupported, "(Protocol not available)"),
        (listeners, "_epoll_ctl", unsupported, "private socket"),
    ],
)
def test_a_kernel_that_cannot_protect_is_named_before_the_start(
    module, name, stand_in, lack, monkeypatch, capsys, caplog
):
    monkeypatch.setattr(module, name, stand_in)
    message = refusal(capsys, "env=cartpole")
    assert lack in message and "cluster.private=false" in message and not os.listdir()
    assert job_for("env=cartpole", "cluster=single").servers == []
    assert job_for("env=cartpole", "cluster.private=false").servers
    assert "can run code as you" in caplog.text + capsys.readouterr().err


def test_a_network_is_chosen_by_interface_or_by_subnet(capsys, caplog):
    assert gateway.address_on("lo") == gateway.address_on("127.0.0.0/8") == "127.0.0.1"
    for absent in ("ib77", "192.0.2.77/32"):
        with pytest.raises(Refusal, match=r"It has .*lo \(127.0.0.1\)"):
            gateway.address_on(absent)
    assert main(["env=cartpole", "cluster.interface=lo", "--cfg", "job"]) == 0
    assert "has no effect" in caplog.text + capsys.readouterr().err
