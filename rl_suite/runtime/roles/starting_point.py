"""The values that uninitialised servers start from."""

import logging

from rl_suite.errors import RunError
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints, Header
from rl_suite.runs.directory import Run
from rl_suite.runtime.job import Job
from rl_suite.specs import Arrays
from rl_suite.training.shared import SharedMoments, SharedState, SharedWeights

log = logging.getLogger(__name__)


def starting_point(job: Job, declared: SharedState, values: dict[str, Arrays]) -> Checkpoint:
    """The run's newest checkpoint. A new run's first is `values`, warm-started if asked.

    Since that one is saved at once, `init_from` is read once in a run's life.
    """
    checkpoints = Checkpoints(job.run)
    if checkpoint := checkpoints.newest():
        return checkpoint
    if job.config.init_from:
        _warm_start(values, declared, Run(job.config.init_from))
    header = Header(env_steps=0, episodes=0, seconds=0.0, evaluate=job.config.eval.at_start)
    checkpoint = Checkpoint(header, values)
    checkpoints.save(checkpoint, job.config.checkpoint.keep)
    return checkpoint


def _warm_start(values: dict[str, Arrays], declared: SharedState, source: Run) -> None:
    """Copies weights, targets and observation statistics. All else starts afresh."""
    donor = Checkpoints(source).choose()
    for name, part in declared.items():
        if not (
            isinstance(part, SharedWeights) or (isinstance(part, SharedMoments) and part.inherited)
        ):
            continue
        for key in part.weight_keys if isinstance(part, SharedWeights) else values[name]:
            given, needed = donor.shared.get(name, {}).get(key), values[name][key]
            if given is None:
                log.warning("%s has no %s/%s, which starts afresh.", source, name, key)
            elif given.shape != needed.shape:
                raise RunError(
                    f"init_from: {name}/{key} has {given.size:,} numbers in {source}, "
                    f"and {needed.size:,} here."
                )
            else:
                values[name][key] = given
    log.info("Starting from the weights of %s at step %s.", source, f"{donor.header.env_steps:,}")
