"""The chief: it initialises, keeps the clock, writes the metrics, checkpoints and stops the run.

It does no training, so every trainer is disposable.
"""

import logging
import math
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace

from rl_suite.algorithms.base import Algorithm
from rl_suite.runs.archives import Damaged
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints, Header, read_header
from rl_suite.runs.files import write_json
from rl_suite.runs.progress import COUNTS, Progress
from rl_suite.runs.watching import Flag
from rl_suite.runtime.agents import layout_of, networks_of
from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.job import Job
from rl_suite.runtime.ps.counters import Counters, TrainerState
from rl_suite.runtime.ps.store import Store
from rl_suite.runtime.roles.hooks import CheckpointHook, StopHook
from rl_suite.runtime.roles.recorder import Recorder
from rl_suite.runtime.roles.starting_point import imitate, starting_point, take_on_layers
from rl_suite.specs import Arrays

log = logging.getLogger(__name__)

START_TIMEOUT_SECONDS = 120
"""How long trainers that are ready wait for those that are not."""

STOP_TIMEOUT_SECONDS = 8
"""How long the last checkpoint waits for trainers to end their piece of work.

The launcher goes on waiting for those that are saving by then.
"""

PROGRESS_SECONDS, DRAIN_SECONDS = 0.1, 0.5


class Chief:
    def __init__(self, job: Job, algorithm: Algorithm, addresses: Sequence[str | None]) -> None:
        self._job, self._declared = job, algorithm.shared()
        self._checkpoints = Checkpoints(job.run)
        self._recorder = Recorder(job)
        self._progress, self._stop = Progress(job.run, writes=True), Flag(job.run.stop_file)
        self._progress_due = self._drain_due = 0.0
        self._saves = time.time_ns()  # unlike any that an earlier chief published
        self._saved: Header | None = None
        saver = CheckpointHook(job.config, self._save)
        hooks = [StopHook(job.config, is_chief=True), saver]
        take_on_layers(job, self._declared)
        self._imitated = imitate(job, algorithm)
        self.store = Store(
            self._declared, addresses, len(job.trainers), hooks, self._restore, job.hang_seconds
        )
        self._saved = self._saved or self._newest_header()
        if self._saved:
            saver.continue_from(self._saved)
        self._publish_progress(self.store.counters)
        if job.config.verbose:
            self._describe(algorithm)

    def run(self) -> Generator[bool, None, None]:
        """Yields between its rounds, since it is always waiting for the trainers."""
        store = self.store
        if store.counters.started:
            self._poll()  # a replacement saves before it moves the clock, which trainers wait for
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not store.counters.started and not store.should_stop():
            if min(self._poll()) >= TrainerState.READY or time.monotonic() > deadline:
                store.count(Counters(started=1))
                store.sync()
            yield False

        self._recorder.start(store.counters)
        clock = time.monotonic()
        while not store.should_stop():
            milliseconds = int(1000 * (time.monotonic() - clock))
            clock += milliseconds / 1000
            store.count(Counters(milliseconds=milliseconds))
            self._poll()
            yield False

        in_process = self._job.config.cluster.in_process  # where no trainer can go missing
        if not in_process:
            yield True  # so that its pauses are short again
        deadline = math.inf if in_process else time.monotonic() + STOP_TIMEOUT_SECONDS
        while min(self._poll()) < TrainerState.DONE and time.monotonic() < deadline:
            yield False
        store.close()  # the checkpoint hook saves as the session ends
        self._recorder.conclude(store.counters)
        # The run ends where its last checkpoint does, even if a straggler has pushed since.
        assert self._saved is not None
        self._publish_progress(self._saved)
        self._recorder.flush()
        finished = self._job.config.is_finished(self._saved)
        outcome = {"finished": finished, "env_steps": self._saved.env_steps}
        write_json(self._job.run.outcome_file, outcome)
        self._announce(self._saved)
        self._progress.close()

    def _poll(self) -> list[TrainerState]:
        """Passes on a request to stop, lets the hooks act, and returns the trainers' states."""
        if self._stop.is_set():
            self.store.count(Counters(stop_requests=1))
        states = self.store.trainer_states()
        if time.monotonic() >= self._drain_due:
            self._drain()
        if time.monotonic() >= self._progress_due:
            self._publish_progress(self.store.counters)
        return states

    def _drain(self, checkpoint: float = math.inf) -> None:
        self._drain_due = time.monotonic() + DRAIN_SECONDS
        self._recorder.record(self.store.messages(), self.store.counters, checkpoint)

    def _publish_progress(self, counts: Counters | Header) -> None:
        self._progress_due = time.monotonic() + PROGRESS_SECONDS
        news = {"saves": self._saves, "waiting": self._recorder.waiting}
        self._progress.write({key: getattr(counts, key) for key in COUNTS} | news)

    def _announce(self, counts: Header) -> None:
        """Tells the evaluator that there is a new file to look at."""
        self._saves += 1
        self._publish_progress(counts)

    def _save(self, evaluate: bool) -> None:
        self.store.count(Counters(checkpoints=1))
        shared = self.store.snapshot()
        counters = self.store.counters
        counts = (counters.env_steps, counters.episodes, counters.seconds)
        header = Header(*counts, evaluate, weights=layout_of(self._declared))
        if self._saved and self._saved.env_steps == header.env_steps and self._saved.evaluate:
            header = replace(header, evaluate=True)
        self._drain(header.env_steps)  # the metrics must hold every episode that it counts
        self._recorder.flush()
        with heartbeat.own.saving():
            self._checkpoints.save(Checkpoint(header, shared), self._job.config.checkpoint.keep)
        self._saved = header
        self._announce(header)

    def _newest_header(self) -> Header | None:
        for step, path in reversed(self._checkpoints.files().items()):
            with suppress(Damaged):
                if step <= self.store.counters.env_steps:
                    return read_header(path)
        return None

    def _restore(self, fresh: dict[str, Arrays]) -> tuple[dict[str, Arrays], Counters]:
        checkpoint = starting_point(self._job, self._declared, fresh | self._imitated)
        header = self._saved = checkpoint.header
        counters = Counters(header.env_steps, header.episodes, round(1000 * header.seconds))
        self._recorder.roll_back_to(counters)
        return dict(checkpoint.shared), counters

    def _describe(self, algorithm: Algorithm) -> None:
        for name, objection in algorithm.fast_paths().items():
            log.info("The fast path %s is %s.", name, f"off: {objection}" if objection else "on")
        for name, weights in networks_of(self._declared).items():
            log.info(
                "%s has %s weights:\n  %s", name, f"{weights.size:,}", "\n  ".join(weights.layout)
            )
