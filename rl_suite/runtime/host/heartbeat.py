"""How a role shows the fork server that it is not stuck, in memory that the two share."""

import mmap
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager

SLOW = 10
"""How many times the usual limit a start may take, or a piece of work that is known to be long."""


class Heartbeat:
    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 17)
        self._allowance = SLOW
        self.beat()
        self._allowance = 1

    def beat(self) -> None:
        self._memory[:16] = struct.pack("qq", time.monotonic_ns(), self._allowance)

    def read(self) -> tuple[int, int]:
        """A number that changes with each beat, and the multiple of the limit that applies."""
        return struct.unpack("qq", self._memory[:16])

    @contextmanager
    def slow(self) -> Iterator[None]:
        self._allowance = SLOW
        self.beat()
        try:
            yield
        finally:
            self._allowance = 1
            self.beat()

    @property
    def is_saving(self) -> bool:
        return bool(self._memory[16])

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Slow work that the end of a run waits for."""
        self._memory[16] = True
        try:
            with self.slow():
                yield
        finally:
            self._memory[16] = False


own = Heartbeat()
"""This process's. The fork server gives each role a new one, and otherwise nobody reads it."""
