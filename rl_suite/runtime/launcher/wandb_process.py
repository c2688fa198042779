"""Keeps W&B in a process of its own, where no failure or hang of it can touch training."""

import logging
import subprocess
import time

from rl_suite.runs.files import size_of
from rl_suite.runs.ownership import FolderLost
from rl_suite.runtime.host.signals import StopRequest
from rl_suite.runtime.host.subprocesses import start_module
from rl_suite.runtime.job import Job

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 90
"""How long the end of a run waits for W&B to take the last rows."""

TIMEOUT_AFTER_SIGNAL_SECONDS = 13


class WandbProcess:
    def __init__(self, job: Job, stop: StopRequest) -> None:
        self._log_file, self._stop = job.run.logs / "wandb.log", stop
        self._process = None
        if job.config.wandb.mode != "disabled":
            offset = size_of(job.run.metrics_file) or 0
            self._process = start_module(
                "rl_suite.tracking.wandb_feed",
                [str(job.run.path), str(offset)],
                self._log_file,
                {"WANDB_ERROR_REPORTING": "false"},
                stdin=subprocess.PIPE,
            )

    def check(self) -> None:
        """Warns, once, if the feed has died."""
        if self._process and self._process.poll():
            self._give_up("W&B failed")

    def __enter__(self) -> "WandbProcess":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Tells the feed that the metrics are whole. It gets a while to catch up, unless a second
        Ctrl-C has come."""
        if not self._process or not self._process.stdin:
            return
        if kind is FolderLost:
            self._kill()
            return
        self._process.stdin.close()
        deadline = time.monotonic() + TIMEOUT_SECONDS * (kind is not KeyboardInterrupt)
        try:
            while self._process.poll() is None and time.monotonic() < min(
                deadline, self._stop.time + TIMEOUT_AFTER_SIGNAL_SECONDS
            ):
                time.sleep(0.05)
        finally:
            if self._process.poll() != 0:
                self._give_up("W&B did not finish")

    def _give_up(self, what: str) -> None:
        self._kill()
        log.warning(
            "%s: see %s. metrics.jsonl holds the whole record, and `upload` sends the rest.",
            what,
            self._log_file,
        )

    def _kill(self) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.close()
        self._process.kill()
        self._process.wait()
        self._process = None
