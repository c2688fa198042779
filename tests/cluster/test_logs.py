"""An environment that prints cannot fill the disk."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import QUIET, train, wait_for

from rl_suite.runtime.host.log_limit import KEPT_BYTES, LIMIT_BYTES
from rl_suite.runtime.host.subprocesses import start_module

CHATTY = """
import os
from probes import Dice

class Chatty(Dice):
    def reward(self, action):
        print("from Python " * 10_000)
        os.write(2, b"from native code " * 10_000)
        return 1.0
"""


@pytest.mark.slow
def test_the_logs_of_roles_keep_their_start_and_their_end(monkeypatch):
    Path("chatty.py").write_text(CHATTY)
    monkeypatch.syspath_prepend(Path.cwd())
    chatty = ("env=gym", "env.id=chatty:Chatty-v0", "algo.total_envs=2", "cluster.workers=1")
    run = train(*QUIET, *chatty, "total_steps=200", "eval.episodes=20", cluster="local")
    for name in ("worker-0", "evaluator-0"):
        text = (run.logs / f"{name}.log").read_text()
        assert len(text) <= LIMIT_BYTES and "\0" not in text
        assert f"{name} started" in text[:200] and text.count("Output was dropped") == 1
        assert text[-KEPT_BYTES:].count("from ") > 10_000


def test_the_log_of_a_helper_program_is_cut_while_it_runs():
    Path("loud.py").write_text(
        f"print('first', 'x' * {3 * LIMIT_BYTES}); print('last', flush=True); input()"
    )
    log = Path("loud.log")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(os.getcwd())
        with start_module("loud", [], log, stdin=subprocess.PIPE):
            wait_for(lambda: b"dropped" in log.read_bytes() and log.stat().st_size <= LIMIT_BYTES)
            assert log.read_text().startswith("first")
