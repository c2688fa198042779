"""Random streams. Everything random in a run follows from its seed through these."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rl_suite.runtime.job import Task


def random_stream(seed: int, task: Task) -> np.random.Generator:
    """A stream that no other task, and no task of another seed, shares."""
    key = (zlib.crc32(task.role.encode()), task.number)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def seed_globals(rng: np.random.Generator) -> None:
    """For environments that draw on `random` or `np.random` instead of their own generator."""
    random.seed(int(rng.integers(2**63)))
    np.random.seed(rng.integers(2**32))


@contextmanager
def borrowed_globals(rng: np.random.Generator) -> Iterator[None]:
    """Seeds the global streams, and afterwards puts them back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    seed_globals(rng)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
