"""`hydra/launcher=parallel`: a sweep's jobs side by side on one host, sharing its cores."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn, JobStatus, run_job
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, open_dict

from rl_suite.errors import Refusal, RunError
from rl_suite.runtime.host.log_limit import keep_short
from rl_suite.runtime.host.resources import SHARE, usable_cores
from rl_suite.runtime.host.signals import STOP_SIGNALS, signal_when_orphaned


@dataclass
class _Running:
    index: int
    slot: int
    process: Any


def core_shares(cores: Sequence[int], slots: int) -> list[set[int]]:
    """Equal, since a job's default cluster follows them. With more slots than cores, some share."""
    size = max(len(cores) // slots, 1)
    return [{cores[(slot * size + i) % len(cores)] for i in range(size)} for slot in range(slots)]


def take_share(cores: set[int]) -> None:
    """Pins only if all the cores are ours. Under a quota, others would choose the same ones."""
    if usable_cores() == len(os.sched_getaffinity(0)):
        os.sched_setaffinity(0, cores)
    else:
        os.environ[SHARE] = str(len(cores))


class ParallelLauncher(Launcher):
    def __init__(self, n_jobs: int | None) -> None:
        self._slots = usable_cores() if n_jobs is None else n_jobs

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        if sys.platform != "linux":
            raise Refusal("hydra/launcher=parallel needs Linux.")
        if not isinstance(self._slots, int) or self._slots < 1:
            raise Refusal(f"hydra.launcher.n_jobs should be 1 or more, not {self._slots!r}.")
        self._context, self._task, self._config = hydra_context, task_function, config

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        cores = sorted(os.sched_getaffinity(0))[: usable_cores()]
        shares = core_shares(cores, min(self._slots, len(job_overrides)))
        waiting, results = list(enumerate(job_overrides)), {}
        running: dict[Any, _Running] = {}
        signals: list[int] = []

        def pass_on(number: int, _: object) -> None:
            signals.append(number)
            for job in running.values():
                os.kill(job.process.pid, number)

        handled = (n for n in STOP_SIGNALS if signal.getsignal(n) != signal.SIG_IGN)
        handlers = {number: signal.signal(number, pass_on) for number in handled}
        try:
            while running or (waiting and not signals):
                free = set(range(len(shares))) - {job.slot for job in running.values()}
                if free and waiting and not signals:
                    (index, overrides), slot = waiting.pop(0), min(free)
                    # Signals are held back until the new job can be passed them.
                    mask = signal.pthread_sigmask(signal.SIG_BLOCK, handlers)
                    try:
                        number = initial_job_idx + index
                        pipe, process = self._fork(number, overrides, shares[slot], handlers)
                        running[pipe] = _Running(index, slot, process)
                    finally:
                        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                    continue
                for ready in wait(list(running)):
                    job = running.pop(ready)
                    results[job.index] = _collect(initial_job_idx + job.index, ready, job.process)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        if signals:
            raise SystemExit(128 + signals[0])
        return [results[index] for index in range(len(job_overrides))]

    def _fork(
        self, number: int, overrides: Sequence[str], cores: set[int], handlers: dict[Any, Any]
    ) -> tuple[Connection, Any]:
        config = self._context.config_loader.load_sweep_config(self._config, list(overrides))
        with open_dict(config):
            config.hydra.job.id = config.hydra.job.num = number
        log = Path(config.hydra.sweep.dir, "logs", f"{config.hydra.sweep.subdir}.log")
        log.parent.mkdir(parents=True, exist_ok=True)
        ours, theirs = multiprocessing.Pipe(duplex=False)

        def work() -> None:
            os.setsid()  # signals come through the sweep alone, so none arrives twice
            signal_when_orphaned(signal.SIGKILL)
            for each, handler in handlers.items():
                signal.signal(each, handler)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, handlers)
            take_share(cores)
            with log.open("ab") as file:
                os.dup2(file.fileno(), 1)
                os.dup2(file.fileno(), 2)
            keep_short(log)
            where = ("hydra.sweep.dir", "hydra.sweep.subdir")
            theirs.send(run_job(self._task, config, *where, self._context))

        print(f"[job {number}] started, with its output in {log}", flush=True)
        process = multiprocessing.get_context("fork").Process(target=work)
        process.start()
        theirs.close()
        return ours, process


def _collect(number: int, pipe: Any, process: Any) -> JobReturn:
    with pipe:
        try:
            result = pipe.recv()
        except EOFError:
            result = None
    process.join()
    if result is None:
        error = RunError(f"It ended with status {process.exitcode}.")
        result = JobReturn(status=JobStatus.FAILED, _return_value=error)
    print(
        f"[job {number}] {'finished' if result.status == JobStatus.COMPLETED else 'did not finish'}"
    )
    return result
