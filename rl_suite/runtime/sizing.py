"""The one rule that shares a host's cores out, from what an algorithm says of its `Workload`."""

import math
from typing import NamedTuple

from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec

EXCHANGE_SECONDS = 5e-4
"""About what a call costs a server, which takes one at a time."""

PRODUCTS_PER_THREAD = 3e7
"""Of weights and samples in a batch. With fewer, threads spend more time meeting than they save."""

PRODUCTS_PER_BRANCH = 5e6
"""Likewise. With fewer, XLA's fusing on one core gains more than running branches side by side."""


class Capacity(NamedTuple):
    """The most of each that still makes a run faster."""

    workers: int
    threads: float
    """Of one operation."""
    branches: int
    """Operations side by side, where each is too small to share among threads."""


def capacity(config: Config, spec: EnvSpec, cores: int, step_seconds: float = math.inf) -> Capacity:
    """For environments whose step takes that long."""
    load = config.algo.workload
    workers = min(
        cores,
        max(cores * load.acting_share, 2),
        # W workers take their steps in 1 / W of the time, and then make W calls to the server.
        math.sqrt(load.steps_per_exchange * step_seconds / EXCHANGE_SECONDS),
        step_seconds / load.learning_seconds if load.learning_seconds else math.inf,
    )
    products = sum(config.network.weights(spec).values()) * load.batch if load.batch else math.inf
    return Capacity(
        config.algo.employed(math.ceil(workers)),
        math.inf if spec.images else products / PRODUCTS_PER_THREAD,
        load.branches if products > PRODUCTS_PER_BRANCH else 1,
    )
