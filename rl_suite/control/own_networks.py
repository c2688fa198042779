"""Builds a user's own networks before a run's files change, since no config shows their weights."""

import logging
from typing import Any

from rl_suite.config.apart import call_apart
from rl_suite.errors import Refusal, RunError
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runtime.host.backend import import_tensorflow, limit_threads
from rl_suite.runtime.job import Job, gains_by_onednn
from rl_suite.runtime.processes.forkserver import preparation_for
from rl_suite.schemas.algos import OnPolicySettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.schemas.validation import validate
from rl_suite.specs import EnvSpec

log = logging.getLogger(__name__)


def check_own_networks(job: Job) -> None:
    config = job.config
    if all(part.target.startswith("rl_suite.") for part in (config.algo, config.network)):
        return
    arguments = (config.model_dump(), job.spec, job.run, job.threads)
    try:
        if config.cluster.in_process:
            doubts = _examine(*arguments)
        else:
            doubts = call_apart(_examine, *arguments, preparation=preparation_for(job))
    except RunError as error:
        raise Refusal(f"Cannot build the agent. {error}") from None
    for doubt in doubts:
        log.warning("%s", doubt)


def _examine(values: dict[str, Any], spec: EnvSpec, run: Run, threads: int) -> list[str]:
    """Refuses weights that do not fit, and layers that cannot work. Returns lesser doubts."""
    config = validate(values)
    import_tensorflow(convolutions=gains_by_onednn(config, spec))
    limit_threads(threads)
    import tensorflow as tf

    from rl_suite.networks.modes import differs_in_training, unsupported
    from rl_suite.networks.torso import make_torso
    from rl_suite.runtime.agents import build_algorithm, networks_of, require_same_weights
    from rl_suite.runtime.devices import CPU, spare_gpu_memory

    spare_gpu_memory()
    with tf.device(CPU):
        algorithm = build_algorithm(config, spec)
        networks = [weights.network for weights in networks_of(algorithm.shared()).values()]
        if isinstance(
            config.network, TrunkSettings
        ):  # some layers show their hand only in training
            networks.append(torso := make_torso(config.network, spec))
            torso(tf.nest.map_structure(tf.constant, spec.zeros(2)), training=True)
    shared, own = algorithm.shared(), Checkpoints(run).newest()
    if own:
        require_same_weights(shared, own, str(run))
    elif config.init_from:
        donor = Checkpoints(Run(config.init_from)).choose()
        require_same_weights(shared, donor, f"init_from={config.init_from}")
    doubts = [*dict.fromkeys(f"{why}." for each in networks for why in unsupported(each))]
    if doubts and not own:  # a run that has begun may go on
        raise Refusal(f"The network cannot be trained as Keras would train it. {' '.join(doubts)}")
    kinds = sorted({kind for each in networks for kind in differs_in_training(each)})
    if kinds and isinstance(config.algo, OnPolicySettings):
        doubts.append(
            f"With {' and '.join(kinds)}, the policy that learns is not quite the one that acted, "
            f"which algo={config.algo.name} assumes. It may learn more slowly. "
            "LayerNormalization has no such effect."
        )
    return doubts
