"""How the launchers of one run keep in step: through small files in the run directory.

Each launcher keeps rewriting a file of its own. One whose content has stopped changing is of a
launcher that is gone, so no two hosts' clocks are ever compared. A generation is one life of the
servers: when the leader declares a new one, every node starts its roles again.
"""

import logging
import secrets
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from rl_suite.errors import RunError
from rl_suite.runs.directory import Run
from rl_suite.runs.files import exists, read_json, write_json
from rl_suite.runs.status import Status
from rl_suite.runtime.job import Job
from rl_suite.runtime.placement import Node

log = logging.getLogger(__name__)

LISTEN_SECONDS = 1.5
BEAT_SECONDS = 4
"""How often a launcher rewrites its file when it has nothing new to say."""

QUIET_SECONDS = 30
"""After this long without a report, the leader warns."""


class Listener:
    """Follows another launcher's file."""

    def __init__(self, path: Path) -> None:
        self._path, self._listened = path, time.monotonic()
        self.silence = 0.0
        """Counts only time spent listening, so suspending a whole job harms no part of it."""
        self.news = read_json(path)
        self.was_heard = False
        """Whether it has changed, and so is not left over from a killed launcher."""
        self.is_missing = False
        """As of the last look, which on NFS may be wrong."""

    def listen(self) -> None:
        before, self._listened = self._listened, time.monotonic()
        self.silence += min(self._listened - before, 3 * LISTEN_SECONDS)
        news = read_json(self._path)
        self.is_missing = not news
        if news and news != self.news:
            self.news, self.silence, self.was_heard = news, 0.0, True


class Peers(ABC):
    generation: str

    def __init__(self, job: Job, status: Status) -> None:
        self._job, self._status, self._due = job, status, 0.0
        self._timeout = job.config.cluster.peer_seconds
        self._said: dict[str, Any] = {}
        self._beat_due = 0.0
        self.is_over = False
        """Whether a follower's part has ended."""

    def poll(self) -> None:
        """Call it often. Raises a `RunError` if the run cannot go on."""
        if len(self._job.nodes) > 1 and time.monotonic() >= self._due:
            self._due = time.monotonic() + min(LISTEN_SECONDS, self._timeout / 8)
            self._exchange()

    @abstractmethod
    def request_reboot(self) -> None:
        """Asks for a generation after this one."""

    @abstractmethod
    def _exchange(self) -> None: ...

    def _publish(self, **news: Any) -> None:
        if news == self._said and time.monotonic() < self._beat_due:
            return
        path = self._job.run.launcher_file(self._job.here.name)
        with suppress(OSError):  # the leader has cleared up, or the next beat may get through
            write_json(path, news | {"beat": time.time(), "addresses": _addresses()}, durable=False)
            self._said = news
            self._beat_due = time.monotonic() + min(BEAT_SECONDS, self._timeout / 4)


class Leader(Peers):
    def __init__(self, job: Job, status: Status) -> None:
        super().__init__(job, status)
        self._attempt, self._reboots = secrets.token_hex(4), 0
        self._others = [
            (node, Listener(job.run.launcher_file(node.name))) for node in job.nodes[1:]
        ]
        self._missed: set[str] = set()
        self._restarts: dict[str, int] = {}
        self.generation = f"{self._attempt}-0"

    def gather(self, keep_waiting: Callable[[], bool]) -> None:
        """Waits until every node has reported."""
        if self._others:
            log.info("Waiting for %s.", ", ".join(str(node) for node, _ in self._others))
        while keep_waiting() and not all(other.was_heard for _, other in self._others):
            self._beat_due = 0.0  # a follower knows a living leader by a change in its file
            self._exchange()
            time.sleep(0.5)

    def request_reboot(self) -> None:
        self._reboots += 1
        self.generation, self._due = f"{self._attempt}-{self._reboots}", 0.0

    def _exchange(self) -> None:
        for node, other in self._others:
            other.listen()
            self._check_presence(node, other)
            if other.news.get("attempt") == self._attempt:
                self._take_report(node, other.news)
        self._publish(attempt=self._attempt, generation=self.generation)

    def _take_report(self, node: Node, report: dict[str, Any]) -> None:
        if report["error"]:
            raise RunError(f"At {node}: {report['error']}")
        if report["failed"] == self.generation:
            log.warning("%s lost a server. Restarting the cluster from its last checkpoint.", node)
            self.request_reboot()
        for process in report["processes"]:
            self._status.started(**process)
        for _ in range(self._restarts.get(node.name, 0), report["restarts"]):
            self._status.restarted()
        self._restarts[node.name] = report["restarts"]

    def _check_presence(self, node: Node, other: Listener) -> None:
        run, has_server = self._job.run, any(task.role == "ps" for task in node.tasks)
        if other.silence > self._timeout and not other.was_heard:
            absent = ", ".join(str(each) for each, its in self._others if not its.was_heard)
            raise RunError(never_appeared(absent, run, self._timeout))
        if other.silence > self._timeout and has_server and not exists(run.outcome_file):
            raise RunError(f"{node}, which has a server, has been gone for {self._timeout:g} s.")
        is_missed = other.was_heard and other.silence > QUIET_SECONDS
        if is_missed != (node.name in self._missed):
            self._missed ^= {node.name}
            log.warning("%s %s.", node, "has gone silent" if is_missed else "is back")


class Follower(Peers):
    def __init__(self, job: Job, status: Status) -> None:
        super().__init__(job, status)
        self._leader = Listener(job.run.launcher_file(job.nodes[0].name))
        self._attempt = self._leader.news.get("attempt")
        self.generation = self._leader.news.get("generation", "")
        self._failed: str | None = None
        servers = (task for task in job.here.tasks if task in job.servers)
        if any(exists(job.run.address_file(each.number, self.generation)) for each in servers):
            self.request_reboot()  # an earlier launcher of this node took its servers along

    def request_reboot(self) -> None:
        self._failed, self._due = self.generation, 0.0

    def report(self, error: str | None = None) -> None:
        counts = self._status.processes_and_restarts()
        self._publish(attempt=self._attempt, failed=self._failed, error=error, **counts)

    def _exchange(self) -> None:
        self.report()
        self._leader.listen()
        is_quiet = self._leader.is_missing or self._leader.silence > 2 * BEAT_SECONDS
        is_replaced = self._leader.news.get("attempt") != self._attempt
        if is_replaced or (is_quiet and has_ended(self._job.run)):
            self.is_over = True
        elif self._leader.silence > self._timeout:
            raise RunError(f"{self._job.nodes[0]} has been gone for {self._timeout:g} s.")
        else:
            self.generation = self._leader.news.get("generation", "")


def has_ended(run: Run) -> bool:
    """Only the leader's own word counts: a file that cannot be read now may be back in a moment."""
    return run.state not in ("running", None)


def await_leader(run: Run, leader: str, seconds: float, is_moot: Callable[[], bool]) -> None:
    """Returns once the leader has written the run's config, or if there is no need to wait."""
    listener = Listener(run.launcher_file(leader))
    while not listener.was_heard and not is_moot():
        if listener.silence > seconds:
            raise RunError(never_appeared(leader, run, seconds))
        time.sleep(0.5)
        listener.listen()


def never_appeared(who: str, run: Run, seconds: float) -> str:
    return (
        f"{who} never appeared within {seconds:g} s (cluster.peer_seconds). Either it was not "
        f"started, or the run directory {run.path} is not shared between the hosts."
    )


def _addresses() -> list[str]:
    """This host's own, any of which its connections may come from."""
    found = (each for device in psutil.net_if_addrs().values() for each in device)
    return [each.address for each in found if each.family in (socket.AF_INET, socket.AF_INET6)]
