"""Drives one of an algorithm's roles from the start of a run to its end."""

from collections.abc import Iterator
from contextlib import closing

from rl_suite.algorithms.base import Algorithm
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runtime.context import TaskContext
from rl_suite.runtime.job import Job, Task
from rl_suite.runtime.ledger import DONE, READY
from rl_suite.runtime.seeding import seed_globals
from rl_suite.runtime.store import Store


def run_trainer(job: Job, task: Task, algorithm: Algorithm, store: Store) -> Iterator[bool]:
    """Yields True after a piece of work, and False when it would otherwise have to wait."""
    checkpoints = Checkpoints(job.run)
    seat = job.trainers.index(task)
    with closing(TaskContext(job, task, store)) as context:
        header, private = checkpoints.load_private(str(task)) or ({}, {})
        if header:
            context.rng.bit_generator.state = header["rng"]
        seed_globals(context.rng)
        role = algorithm.role(task.role, context)
        if private:
            role.load(private)

        def save() -> None:
            checkpoints.save_private(
                str(task), {"rng": context.rng.bit_generator.state}, role.state()
            )

        store.control("answer_roll", seat=[seat], answer=[READY])
        while not store.ledger.started and not store.should_stop():
            yield False
            store.control("sync")

        saved = store.ledger.checkpoints
        pieces = role.run()
        while not store.should_stop():
            known = store.ledger
            report = next(pieces)
            if report:
                store.post({"report": {key: float(value) for key, value in report.items()}})
            if store.has_news or store.ledger is known:
                store.control("sync")
            if store.ledger.checkpoints > saved:
                saved = store.ledger.checkpoints
                save()
            yield report is not None
        save()
        store.control("answer_roll", seat=[seat], answer=[DONE])
