"""The values that uninitialised servers start from."""

import logging

from rl_suite.algorithms.base import Algorithm
from rl_suite.errors import RunError
from rl_suite.runs.archives import Damaged, read_archive
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints, Header
from rl_suite.runs.directory import Run
from rl_suite.runs.migration import private_whitening
from rl_suite.runtime.agents import build_algorithm, layout_of, require_same_weights
from rl_suite.runtime.job import CHIEF, Job
from rl_suite.runtime.seeding import random_stream
from rl_suite.specs import Arrays
from rl_suite.training.shared import SharedMoments, SharedState, SharedWeights, layer_states

log = logging.getLogger(__name__)


def take_on_layers(job: Job, declared: SharedState) -> None:
    """Gives a new run's layers the state of `init_from`. Call it outside of any session."""
    if not job.config.init_from or Checkpoints(job.run).files():
        return
    donor = Checkpoints(source := Run(job.config.init_from)).choose()
    require_same_weights(declared, donor, f"init_from={source}")
    seeded = job.config.model_copy(update={"seed": source.read_config()["seed"]})
    for name, layers in layer_states(declared).items():
        layers.load(
            donor.shared.get(name)
            or layer_states(build_algorithm(seeded, job.spec).shared())[name].initial_values()
        )


def demonstrations_of(job: Job) -> Arrays:
    try:
        return read_archive(job.run.demonstrations_file)[1] if job.config.demonstrations else {}
    except Damaged as error:
        raise RunError(f"The run cannot go on without its demonstrations. {error}") from None


def imitate(job: Job, algorithm: Algorithm) -> dict[str, Arrays]:
    """For a new run: see `Algorithm.imitate`. Call it outside of any session."""
    if not job.config.demonstrations or Checkpoints(job.run).files():
        return {}
    log.info("Learning from the demonstrations first.")
    return algorithm.imitate(demonstrations_of(job), random_stream(job.config.seed, CHIEF))


def starting_point(job: Job, declared: SharedState, values: dict[str, Arrays]) -> Checkpoint:
    """The run's newest checkpoint. A new run's first is `values`, warm-started if asked.

    Since that one is saved at once, `init_from` is read once in a run's life. Whatever a
    checkpoint lacks is as its run's seed made it.
    """
    checkpoints = Checkpoints(job.run)
    if checkpoint := checkpoints.newest():
        require_same_weights(declared, checkpoint, str(job.run))
        if "whitened" in values["agent"].keys() - checkpoint.shared["agent"].keys():
            values["agent"] |= private_whitening(job.run.private)
        shared = {name: {**own, **checkpoint.shared.get(name, {})} for name, own in values.items()}
        return Checkpoint(checkpoint.header, shared)
    if job.config.init_from:
        _warm_start(values, declared, Run(job.config.init_from))
    header = Header(0, 0, 0.0, job.config.eval.at_start, weights=layout_of(declared))
    checkpoint = Checkpoint(header, values)
    checkpoints.save(checkpoint, job.config.checkpoint.keep)
    return checkpoint


def _warm_start(values: dict[str, Arrays], declared: SharedState, source: Run) -> None:
    """Copies weights, targets and observation statistics. All else starts afresh."""
    donor = Checkpoints(source).choose()
    for name, part in declared.items():
        is_copied = isinstance(part, SharedMoments) and part.inherited
        keys = part.weight_keys if isinstance(part, SharedWeights) else [*values[name]] * is_copied
        for key in keys:
            theirs = donor.shared.get(name, {})  # a pretrained agent keeps no targets
            if (given := theirs.get(key, theirs.get(key.removesuffix(".target")))) is None:
                log.warning("%s has no %s/%s, which starts afresh.", source, name, key)
            else:
                values[name][key] = given
    log.info("Starting from the weights of %s at step %s.", source, f"{donor.header.env_steps:,}")
