"""Drives one of an algorithm's roles from the start of a run to its end."""

import time
from collections.abc import Generator
from contextlib import closing, nullcontext

from rl_suite.algorithms.base import Algorithm, Role
from rl_suite.runs import stopwatch
from rl_suite.runs.private import Private, load_private, save_private
from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.job import Job, Task
from rl_suite.runtime.ps.counters import TrainerState
from rl_suite.runtime.ps.store import Store
from rl_suite.runtime.roles.context import TaskContext
from rl_suite.runtime.seeding import seed_globals

FINISH_SECONDS = 4
"""How long a busy role may go on once the run is to stop. It must still have time to save."""


def run_trainer(
    job: Job, task: Task, algorithm: Algorithm, store: Store
) -> Generator[bool, None, None]:
    """Yields True after a piece of work, and False when it would otherwise have to wait."""
    index = job.trainers.index(task)
    with closing(TaskContext(job, task, store, algorithm.shared())) as context:
        role = _resume(algorithm, task, context, load_private(job.run, str(task)))

        def save() -> None:
            with heartbeat.own.saving():
                replay = {} if role.replay is None else role.replay.state()
                private = Private(dict(context.rng.bit_generator.state), role.state(), replay)
                save_private(job.run, str(task), private)

        store.set_trainer_state(index, TrainerState.READY)
        while not store.counters.started and not store.should_stop():
            yield False
            store.sync()

        saved = store.counters.checkpoints
        pieces, has_worked = role.run(), False
        deadline = time.monotonic() + FINISH_SECONDS
        while True:
            if not store.should_stop() or job.config.cluster.in_process:
                deadline = time.monotonic() + FINISH_SECONDS
            if store.should_stop() and not (role.busy and time.monotonic() < deadline):
                break
            # Before the next piece, so that in one process it is of the checkpoint's own moment.
            if store.counters.checkpoints > saved:
                saved = store.counters.checkpoints
                save()
            known, pushes = store.counters, context.pushes
            stopwatch.own.switch("gradient")  # and whatever else a role does not mark
            # Its first work compiles the networks, and so is still a part of the start.
            with nullcontext() if has_worked else heartbeat.own.slow():
                report = next(pieces)
            stopwatch.own.switch("exchange")
            if report is not None:
                figures = {key: float(value) for key, value in {**role.measured, **report}.items()}
                role.measured = {}
                store.post({"report": figures, "role": task.role, **stopwatch.own.take()})
            if store.has_news or store.counters is known:
                store.sync()
            stopwatch.own.switch(None)
            worked = report is not None or context.pushes > pushes
            has_worked |= worked
            yield worked
        role.conclude()
        save()
        store.set_trainer_state(index, TrainerState.DONE)


def _resume(algorithm: Algorithm, task: Task, context: TaskContext, private: Private) -> Role:
    if private.rng:
        context.rng.bit_generator.state = private.rng
    seed_globals(context.rng)
    role = algorithm.role(task.role, context)
    if private.role:
        role.load(private.role)
    if private.replay and role.replay is not None:
        role.replay.load(private.replay)
    if private.rng:  # a run that never stopped would not have drawn new seeds for its environments
        context.rng.bit_generator.state = private.rng
    return role
