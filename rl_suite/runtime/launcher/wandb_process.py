"""Keeps W&B in a process of its own, where no failure or hang of it can touch training."""

import logging
import os
import subprocess
import time

from rl_suite.runs.files import size_of
from rl_suite.runs.ownership import FolderLost
from rl_suite.runtime.host.helpers import HAS_ZYGOTE, Helper
from rl_suite.runtime.host.log_limit import keep_short
from rl_suite.runtime.host.signals import StopRequest
from rl_suite.runtime.host.subprocesses import start_module
from rl_suite.runtime.job import Job

log = logging.getLogger(__name__)

FEED = "rl_suite.tracking.wandb_feed"
PREPARATION = "importlib:import_module", FEED

TIMEOUT_SECONDS = 90
"""How long the end of a run waits for W&B to take the last rows."""

TIMEOUT_AFTER_SIGNAL_SECONDS = 13


class WandbProcess:
    def __init__(self, job: Job, stop: StopRequest) -> None:
        self._log_file, self._stop = job.run.logs / "wandb.log", stop
        self._process: Helper | subprocess.Popen[bytes] | None = None
        if job.config.wandb.mode == "disabled":
            return
        given = [str(job.run.path), str(size_of(job.run.metrics_file) or 0), str(os.getpid())]
        theirs, ours = os.pipe()
        self._input = open(ours, "wb")  # noqa: SIM115
        with open(theirs, "rb"), self._log_file.open("ab") as file:
            if HAS_ZYGOTE:
                descriptors = [theirs, file.fileno(), file.fileno()]
                self._process = Helper(PREPARATION, f"{FEED}:main", *given, descriptors=descriptors)
                keep_short(self._log_file, lambda: not self._input.closed)
            else:
                self._process = start_module(FEED, given, self._log_file, stdin=theirs)

    def check(self) -> None:
        """Warns, once, if the feed has died."""
        if self._process and self._process.poll():
            self._give_up("W&B failed")

    def __enter__(self) -> "WandbProcess":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Tells the feed that the metrics are whole. It gets a while to catch up, unless a second
        Ctrl-C has come."""
        if not self._process:
            return
        if kind is FolderLost:
            self._kill()
            return
        self._input.close()
        deadline = time.monotonic() + TIMEOUT_SECONDS * (kind is not KeyboardInterrupt)
        try:
            while self._process.poll() is None and time.monotonic() < min(
                deadline, self._stop.time + TIMEOUT_AFTER_SIGNAL_SECONDS
            ):
                time.sleep(0.02)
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
        assert self._process
        self._input.close()
        self._process.kill()
        self._process.wait()
        self._process = None
