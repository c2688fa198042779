"""One attempt at a job, from taking its directory to writing how it ended."""

import logging
import shutil
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from rl_suite.errors import Refusal, RunError
from rl_suite.runs import trust
from rl_suite.runs.archives import write_archive
from rl_suite.runs.files import explaining_disk_errors, read_json, write_json
from rl_suite.runs.goal import return_to_goal
from rl_suite.runs.migration import change_of_form, migrate_private_files
from rl_suite.runs.ownership import FolderLost, Ownership
from rl_suite.runs.private import redistribute_replay
from rl_suite.runs.progress import COUNTS
from rl_suite.runs.provenance import record_attempt
from rl_suite.runs.scores import current_scores, retire_scores, standing_finish
from rl_suite.runs.status import Status
from rl_suite.runtime.host.backend import import_tensorflow
from rl_suite.runtime.host.signals import StopRequest, stop_requests
from rl_suite.runtime.job import Job, gains_by_onednn
from rl_suite.runtime.launcher.announcement import describe_setup
from rl_suite.runtime.launcher.follower import run_follower
from rl_suite.runtime.launcher.peers import Leader
from rl_suite.runtime.launcher.supervisor import Supervisor
from rl_suite.runtime.launcher.wandb_process import WandbProcess
from rl_suite.tracking.event_files import EventFile
from rl_suite.tracking.terminal import Terminal

log = logging.getLogger(__name__)


class Ending(NamedTuple):
    exit_status: int
    signals: Sequence[int] = ()
    """Those that asked for a stop, even if they came too late to keep the run from finishing."""


def launch(job: Job, command: list[str], watch: Callable[[], None] = lambda: None) -> Ending:
    """Runs or resumes a job, and calls `watch` often meanwhile.

    Under `cluster=single`, an exception of the user's code is noted and then raised again.
    """
    run = job.run
    if not job.is_leader:
        return _join(job)
    job.config.wandb.require_acceptable()
    with run.locked(), ExitStack() as stack:
        terminal = stack.enter_context(Terminal(job.config, run))
        if job.is_complete():
            is_enough = job.config.is_enough(run.finishes[-1].get("reached", run.score))
            done = "reached stop_at_score" if is_enough else "spent its budget"
            log.info("%s has already %s. Raise it to train further.", run, done)
            terminal.conclude()
            return Ending(0)

        ownership = stack.enter_context(_occupied(job, command))
        stop = stack.enter_context(stop_requests(run))
        status = Status(run, job.config.env.simulated)
        terminal.introduce(job.spec)
        for line in describe_setup(job):
            log.info("%s", line)
        if job.config.cluster.admit_all and len(job.nodes) > 1:
            log.warning(
                "With cluster.admit_all, whoever can read the run's key can run code as you, "
                "from any host."
            )
        events = stack.enter_context(closing(EventFile(run))) if job.config.tensorboard else None
        try:
            with WandbProcess(job, stop) as feed:

                def tick() -> None:
                    ownership.poll()
                    terminal.refresh()
                    watch()
                    feed.check()
                    if events:
                        events.refresh()

                exit_status = _attempt(job, status, stop, ownership, tick)
                terminal.finish_progress()
        except KeyboardInterrupt:
            exit_status = 0 if run.state == "finished" else 128 + signal.SIGINT
        terminal.conclude()
        return Ending(exit_status, stop.signals)


def _join(job: Job) -> Ending:
    """A signal stops the whole run, unless this is a lone worker, which the run can do without."""
    is_spare = job.config.cluster.by_hand and bool(job.local_trainers)
    with (
        job.run.locked(job.here.name),
        Terminal(job.config, job.run, job.node) as terminal,
        stop_requests(None if is_spare else job.run) as stop,
    ):
        exit_status = 0
        if not job.is_complete():
            log.info(
                "This is %s of %s, with %s.",
                job.here.name,
                job.run,
                ", ".join(map(str, job.here.tasks)),
            )
            ownership = Ownership(job.run, is_leader=False)

            def tick() -> None:
                ownership.poll()
                terminal.refresh()

            with ownership.confirmed():
                exit_status = run_follower(job, stop, tick)
        if job.run.state == "running":
            log.info("%s has left. The same command joins the run again.", job.here.name)
        else:
            terminal.conclude()
        return Ending(exit_status, stop.signals)


@contextmanager
def _occupied(job: Job, command: list[str]) -> Iterator[Ownership]:
    """Readies the folder for an attempt, and clears up afterwards if it is still this run's."""
    ownership = None
    try:
        _prepare(job, command)
        yield (ownership := Ownership(job.run, is_leader=True))
    finally:
        if not (ownership and ownership.is_lost):
            shutil.rmtree(job.run.live, ignore_errors=True)


def _prepare(job: Job, command: list[str]) -> None:
    run, values = job.run, job.config.model_dump()
    try:
        with explaining_disk_errors(run.path):
            run.clear_live()
            if run.exists() and (change := change_of_form(run.unmigrated_config())):
                log.warning("An earlier release stored %s. %s", run, change)
            roles = job.config.algo.roles(job.config.cluster.workers)
            migrate_private_files(run.private, roles)
            for role, count in roles.items():
                redistribute_replay(run, role, count)
            retire_scores(run, job.config.eval)
            if finish := standing_finish(run, job.config):  # only the evaluator has work left
                write_json(run.outcome_file, finish | {"finished": True})
            if job.demonstrations:
                write_archive(run.demonstrations_file, {}, job.demonstrations)
            run.write_config(values, job.spec)
            record_attempt(run, command)
    except RunError as error:
        raise Refusal(str(error)) from None
    trust.remember(run, values)


def _attempt(
    job: Job, status: Status, stop: StopRequest, ownership: Ownership, tick: Callable[[], None]
) -> int:
    try:
        with ownership.confirmed(), explaining_disk_errors(job.run.path), status.kept_fresh():
            if job.config.cluster.in_process:
                import_tensorflow(convolutions=gains_by_onednn(job.config, job.spec))
                from rl_suite.runtime.roles.single import run_in_process

                run_in_process(job, status, tick)
            else:
                peers = Leader(job, status)
                peers.gather(lambda: stop.signal is None)
                Supervisor(job, status, stop, peers).run(tick)
            goal = return_to_goal(job.run)
    except FolderLost:
        raise
    except KeyboardInterrupt:
        status.write(state="interrupted")
        raise
    except RunError as error:
        log.error("%s", error)
        status.fail(str(error))
        return 1
    except BaseException:
        status.fail(traceback.format_exc())
        raise

    outcome, counts = read_json(job.run.outcome_file), {}
    if goal:
        log.info(
            "The checkpoint at step %s reached stop_at_score, and was scored on fresh episodes.",
            f"{goal.env_steps:,}",
        )
        outcome = {"finished": True, "env_steps": goal.env_steps, "reached": goal.score}
        counts = {key: getattr(goal, key) for key in COUNTS}
    if outcome.pop("finished", False):
        score = current_scores(job.run).get(outcome["env_steps"])
        if score is not None:
            status.finish(outcome | {"score": score}, **counts)
            return 0
    status.write(state="interrupted")
    return 128 + (stop.signal or signal.SIGTERM)
