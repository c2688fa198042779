"""Starts one node's processes, watches them, and replaces those that die."""

import contextlib
import logging
import math
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

from rl_suite.plugins import handover
from rl_suite.runs.files import exists
from rl_suite.runs.status import Status
from rl_suite.runtime.host.helpers import Helper
from rl_suite.runtime.host.signals import StopRequest
from rl_suite.runtime.job import CHIEF, EVALUATOR, Job, Task
from rl_suite.runtime.launcher.faults import Faults
from rl_suite.runtime.launcher.lifecycle import Lifecycle, Phase
from rl_suite.runtime.launcher.peers import Peers
from rl_suite.runtime.processes import forkserver
from rl_suite.runtime.processes.child import CRASHED, DONE, FROZEN, LOST_SERVER, Exit, Saving
from rl_suite.runtime.processes.watchdog import Watchdog

log = logging.getLogger(__name__)

STOP_DEADLINE_SECONDS = 12
NEXT_SAVE_SECONDS = 6
"""How long a role whose save outlasted the run has to end its work and begin its last save."""

FORK_SERVER = Task("forkserver", 0)


class Supervisor:
    def __init__(self, job: Job, status: Status, stop: StopRequest, peers: Peers) -> None:
        self._job, self._status, self._stop, self._peers = job, status, stop, peers
        self._faults, self._roles = Faults(job.hang_seconds), Lifecycle()
        self._awaited_until: dict[Task, float] = {}
        self._is_awaiting = False

    def run(self, tick: Callable[[], None]) -> None:
        """Returns when the run has ended or stopped, leaving no process. Calls `tick` often."""
        while (ending := self._use_fork_server(tick)) and self._stop.signal is None:
            cause = self._faults.record(FORK_SERVER, ending, self._job.run.env_steps)
            log.warning("The fork server %s. Restarting from the last checkpoint.", cause)
            self._status.restarted()
            if any(task in self._job.servers for task in self._job.here.tasks):
                self._roles = Lifecycle(self._roles.generation)
                self._peers.request_reboot()
            else:  # the roles can join the generation that they were in
                self._roles = Lifecycle()

    def _use_fork_server(self, tick: Callable[[], None]) -> Exit | None:
        """Runs the cluster to its end, or else returns how the fork server died."""
        log_file = self._job.run.logs / "forkserver.log"
        self._forker, theirs = multiprocessing.Pipe()
        process, watchdog = self._start_fork_server(log_file, theirs), None
        try:
            self._forker.send(handover.pack(self._job.config.model_dump()))
            while self._is_needed() or self._awaits_a_save():
                self._keep_in_step()
                if self._forker.poll(0.2):
                    self._hear(*self._forker.recv())
                if not watchdog and process.poll() is None and process.pid:
                    watchdog = Watchdog(process.pid)
                if watchdog and watchdog.check().is_frozen:
                    self._kill_roles()
                    return Exit(FROZEN)
                tick()
        except (EOFError, ConnectionError):
            self._kill_roles()
            status = process.wait() or 0
            words = log_file.read_text(errors="replace")[-3000:].strip()
            return Exit(status) if status < 0 else Exit(CRASHED, words)
        finally:
            self._forker.close()
            process.send_signal(signal.SIGCONT)
            process.wait(3 if any(self._roles.pids.values()) else 0)
            process.kill()
        return None

    def _start_fork_server(self, log_file: Path, socket: Connection) -> Helper:
        preparation, algo = forkserver.preparation_for(self._job), self._job.config.algo.target
        call = f"{forkserver.__name__}:main", str(self._job.run.path), preparation[1]
        # A user's own might run TensorFlow at import, and may be edited between two jobs.
        imports = [algo.rpartition(".")[0]] * algo.startswith("rl_suite.")
        with socket, open(os.devnull, "rb") as nothing, log_file.open("ab") as log:
            descriptors = [each.fileno() for each in (nothing, log, log, socket)]
            return Helper(preparation, *call, descriptors=descriptors, imports=imports)

    def _is_needed(self) -> bool:
        in_time = time.monotonic() < self._stop.time + STOP_DEADLINE_SECONDS
        if not self._job.is_leader:
            leaves = self._stop.signal is not None and not (self._stop.run and in_time)
            return not (leaves or self._peers.is_over)
        is_running, pids = self._roles.phase is Phase.RUNNING, self._roles.pids
        if self._stop.signal is None:
            return not is_running or CHIEF in pids or EVALUATOR in pids
        return in_time and is_running and pids.get(CHIEF) is not None

    def _awaits_a_save(self) -> bool:
        """However long it takes. One that is stuck is killed like any other work."""
        saving = [t for t in self._roles.pids if self._awaited_until[t] > time.monotonic()]
        if saving and not self._is_awaiting and self._stop.signal:
            self._is_awaiting = True
            log.info("Waiting for %s to save. A second Ctrl-C gives that up.", saving[0])
        return bool(saving)

    def _keep_in_step(self) -> None:
        self._peers.poll()
        if self._roles.follow(self._peers.generation):
            has_trained = exists(self._job.run.outcome_file)
            for task in self._job.here.tasks:
                if task == EVALUATOR or not has_trained:
                    self._start(task)
        elif self._roles.phase is Phase.KILLING:
            self._kill_roles()

    def _start(self, task: Task) -> None:
        self._roles.pids[task], self._awaited_until[task] = None, 0
        self._forker.send((task, self._job.node, self._roles.generation))

    def _hear(self, task: Task, news: int | Saving | Exit) -> None:
        if isinstance(news, int):
            self._roles.pids[task] = news
            self._status.started(*task, news)
        elif isinstance(news, Saving):
            # A lone worker leaves a run that goes on, and so has no last save.
            grace = NEXT_SAVE_SECONDS if self._stop.run else 0
            self._awaited_until[task] = math.inf if news.is_going_on else time.monotonic() + grace
        else:
            del self._roles.pids[task]
            has_trained = self._peers.is_over or exists(self._job.run.outcome_file)
            is_wanted = task == EVALUATOR or not has_trained
            if news.status != DONE and is_wanted and self._roles.phase is Phase.RUNNING:
                self._recover(task, news)

    def _recover(self, task: Task, ending: Exit) -> None:
        cause = self._faults.record(task, ending, self._job.run.env_steps)
        self._status.restarted()
        # A server that the chief cannot reach is as good as dead.
        if task in self._job.servers or (task, ending.status) == (CHIEF, LOST_SERVER):
            log.warning("%s %s. Restarting the cluster from its last checkpoint.", task, cause)
            self._roles.end_generation()
            self._peers.request_reboot()
        else:
            log.warning("%s %s. Restarting it.", task, cause)
            self._start(task)

    def _kill_roles(self) -> None:
        """With whatever they started, such as games."""
        for pid in filter(None, self._roles.pids.values()):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
