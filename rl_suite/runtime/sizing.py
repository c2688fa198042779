"""Shares a host's cores out, from what an algorithm says of its `Workload`."""

import math
from typing import NamedTuple

from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec

EXCHANGE_SECONDS = 5e-4
"""About what a call costs a server."""

PRODUCTS_PER_THREAD = 3e7
"""Of weights and samples in a batch. With fewer, threads spend more time meeting than they save."""

PRODUCTS_PER_BRANCH = 5e6
"""Likewise, for a part or a branch that runs beside others. They meet far less often."""

SAMPLES_PER_PART = 32
"""Each part has a whole gradient of its own, which costs as much as a few samples."""

CALL_ENVS = 16
"""With so many environments for each core, calls cost too little to be worth sharing."""

WIDE = 1e6
"""The weights of a dense network whose operations are each large enough to share among threads."""


class Threads(NamedTuple):
    """Of one process."""

    each: int
    """Of one operation."""
    operations: int = 1
    """How many run side by side."""
    parts: int = 1
    """Into which a batch is cut."""

    @property
    def total(self) -> int:
        return self.each * self.operations


class Capacity(NamedTuple):
    """The most of each that still makes a process faster."""

    threads: float
    """Of one operation."""
    branches: int
    """Operations side by side, in each part."""
    parts: int
    """0 where batches are not cut."""

    def threads_on(self, cores: int) -> Threads:
        """For a learner."""
        if not self.parts:
            return Threads(max(int(min(cores, self.threads)), 1))
        parts = min(self.parts, math.ceil(cores / self.branches))
        return Threads(1, min(cores, parts * self.branches), parts)


def useful_workers(config: Config, cores: int, step_seconds: float) -> int:
    """For environments whose step takes that long."""
    load = config.algo.workload
    workers = min(
        cores,
        max(cores * load.acting_share, 2),
        # W workers take their steps in 1 / W of the time, and then make W calls to the server.
        math.sqrt(load.steps_per_exchange * step_seconds / EXCHANGE_SECONDS),
        step_seconds / load.learning_seconds if load.learning_seconds else math.inf,
    )
    return config.algo.employed(math.ceil(workers))


def threaded_workers(cores: int, envs: int) -> int:
    """For an emulator with threads. Each worker adds calls, and each thread waits for the calls."""
    threads = max(round(math.sqrt(CALL_ENVS * cores / envs)), 1)
    return max(round(cores / threads), min(cores, 2))


def capacity(config: Config, spec: EnvSpec) -> Capacity:
    load = config.algo.workload
    weights, batch = sum(config.network.weights(spec).values()), load.batch or math.inf
    products = weights * batch if load.batch and not spec.images else math.inf
    # A user's own layers may look across a batch, as batch normalisation does.
    splits = load.splits and config.network.target.startswith("rl_suite.")
    splits &= bool(spec.images) or weights < WIDE
    parts = max(min(batch / SAMPLES_PER_PART, products / PRODUCTS_PER_BRANCH), 1)
    return Capacity(
        products / PRODUCTS_PER_THREAD,
        load.branches if products > PRODUCTS_PER_BRANCH else 1,
        round(parts) if splits else 0,
    )
