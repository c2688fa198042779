"""Who can reach the port of the stand-in for the game."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from harness import UNSHARE, can_unshare

pytest.importorskip("pysc2", reason="the sc2 extra is not installed")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("stand_in_starcraft"),
    pytest.mark.skipif(
        not (shutil.which("setpriv") and can_unshare("--net")),
        reason="needs setpriv and the right to make network namespaces",
    ),
]

PLAY = (
    "from starcraft_harness import *; (e := open_env('sc2')).start(); print(); input(); e.close()"
)
UNPRIVILEGED = ("setpriv", "--bounding-set=-sys_admin,-net_admin")
NO_NAMESPACES = ("sh", "-c", 'echo 0 > /proc/sys/user/max_net_namespaces && exec "$@"', "sh")
"""The limit is that of the user namespace which the test makes."""


@pytest.mark.parametrize(("prefix", "is_open"), [(UNPRIVILEGED, False), (NO_NAMESPACES, True)])
def test_the_game_s_port_is_closed_to_the_host_or_else_that_is_said(prefix, is_open):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*UNSHARE, *prefix, sys.executable, "-u", "-c", PLAY]
    with subprocess.Popen(command, text=True, **pipes) as owner:
        assert owner.stdout.readline(), owner.stderr.read()
        (game,) = psutil.Process(owner.pid).children()
        port = int(game.cmdline()[game.cmdline().index("-port") + 1])
        assert f":{port:04X} " in Path(f"/proc/{game.pid}/net/tcp").read_text()
        with socket.socket() as client:
            assert (client.connect_ex(("127.0.0.1", port)) == 0) == is_open
        said = owner.communicate("\n", timeout=60)[1]
    assert ("can reach StarCraft II's port" in said) == is_open and owner.returncode == 0
