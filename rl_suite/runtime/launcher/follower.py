"""A launcher that is not the leader: it runs its own node's roles for as long as the run lasts."""

import logging
import signal
from collections.abc import Callable
from dataclasses import replace

from rl_suite.errors import RunError
from rl_suite.runs.status import Status
from rl_suite.runtime.host.signals import StopRequest
from rl_suite.runtime.job import Job
from rl_suite.runtime.launcher.peers import Follower, await_leader, has_ended
from rl_suite.runtime.launcher.supervisor import Supervisor

log = logging.getLogger(__name__)


def run_follower(job: Job, stop: StopRequest, tick: Callable[[], None]) -> int:
    """The exit status, which is the run's."""
    run, leader = job.run, job.nodes[0].name

    def is_over() -> bool:
        tick()
        return stop.signal is not None or has_ended(run)

    while True:
        status = Status(run)
        peers = Follower(job, status)
        try:
            Supervisor(job, status, stop, peers).run(tick)
        except RunError as error:
            peers.report(str(error))
            raise
        # If the run goes on, its leader was killed and has been started again.
        await_leader(run, leader, job.config.cluster.peer_seconds, is_over)
        if is_over():
            break
        job = replace(Job.stored(run), node=job.node)
    if stop.signal:
        return 128 + stop.signal
    if run.state == "failed":
        log.error("%s", run.error)
    return {"finished": 0, "failed": 1}.get(run.state or "", 128 + signal.SIGTERM)
