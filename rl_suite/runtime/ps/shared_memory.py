"""Carries weights and experience between a trainer and a server on its host, in shared memory.

Encoding a network's weights for gRPC costs more than the optimiser's step on them. So the call
carries only the place of each vector, and the server reads and writes it there. The memory is a
file with no name, which the server opens through `/proc`: no other user can, and nothing outlives
the two processes.
"""

import contextlib
import mmap
import os
import secrets
import threading
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from rl_suite.data.alignment import aligned_copy
from rl_suite.networks.torso import Tensors
from rl_suite.runtime.host.unnamed_files import unnamed_file

SHORTEST = 1 << 15
"""Fewer numbers travel in the call itself, which spares the server a call into Python."""


class MemoryHandle(NamedTuple):
    """What a server publishes."""

    token: str
    """Of the Python function that graphs call to reach a client's vectors."""
    rows_token: str
    """Of the one for its rows of experience."""
    sample: str
    """The address of some memory of its own. Whoever can open that can be reached in turn."""


class _Mapping:
    """Either side's view of the memory at an address."""

    def __init__(self, address: str) -> None:
        self.address, self._bytes = address, np.zeros(0, np.uint8)

    @property
    def is_alive(self) -> bool:
        """A process id or a descriptor may since have gone to another, but the name has not."""
        path, name = self.address.split()
        with contextlib.suppress(OSError):
            return name in os.readlink(path)
        return False

    def first(self, size: int) -> np.ndarray:
        """So many bytes. It grows as needed, and pages cost nothing until they are written."""
        if size > len(mapped := self._bytes):
            if not self.is_alive:
                raise FileNotFoundError(f"The shared memory at {self.address} is gone.")
            with open(self.address.split()[0], "r+b") as file:
                os.posix_fallocate(file.fileno(), size - 1, 1)  # unlike truncate, it never shrinks
                mapped = self._bytes = np.frombuffer(mmap.mmap(file.fileno(), 0), np.uint8)
        return mapped[:size]

    def vector(self, start: int, length: int) -> np.ndarray:
        return self.first(4 * (start + length)).view(np.float32)[start:]

    def rows(self, count: int, size: int) -> np.ndarray:
        return self.first(count * size).reshape(count, size)


class _Memory(_Mapping):
    """The owner's."""

    def __init__(self) -> None:
        name = f"rl_suite-{secrets.token_hex(8)}"
        self._file = unnamed_file(name)
        super().__init__(f"/proc/{os.readlink('/proc/self')}/fd/{self._file.fileno()} {name}")


class ServerMemory:
    """A server's side. Keep it for as long as the server runs."""

    def __init__(self) -> None:
        self._opened: dict[bytes, _Mapping] = {}
        self._lock, self._sample, self._graph = threading.Lock(), _Memory(), tf.Graph()
        with self._graph.as_default():
            calls = [tf.numpy_function(each, [], []) for each in (self._carry, self._carry_rows)]
        token, rows_token = (call.get_attr("token").decode() for call in calls)
        self.handle = MemoryHandle(token, rows_token, self._sample.address)

    def _carry(self, address: bytes, start: int, count: int, vector: np.ndarray) -> np.ndarray:
        """Writes `vector` from `start` on, or returns the `count` numbers there with no copy."""
        memory = self._open(address).vector(int(start), int(count) or len(vector))
        memory[: len(vector)] = vector
        return memory[:count]

    def _carry_rows(self, address: bytes, count: int, size: int, items: np.ndarray) -> np.ndarray:
        """Writes `items`, or returns copies of `count` rows."""
        rows = self._open(address).rows(int(count) or len(items), int(size))
        for row, item in zip(rows, items, strict=False):
            row[:] = np.frombuffer(item, np.uint8)
        return np.array([row.tobytes() for row in rows[:count]], object)

    def _open(self, address: bytes) -> _Mapping:
        with self._lock:
            if address not in self._opened:
                self._opened = {old: m for old, m in self._opened.items() if m.is_alive}
                self._opened[address] = _Mapping(address.decode())
            return self._opened[address]


class ClientMemory:
    """A trainer's side, for one server.

    Args:
        longest: the length of the longest vector.
    """

    def __init__(self, handle: MemoryHandle, longest: int) -> None:
        self._handle, self._vectors, self._longest = handle, _Memory(), longest
        self._stride = -(-longest // 1024) * 1024  # whole pages, which are aligned for TensorFlow
        self._slots: dict[tuple[str, str], int] = {}
        self._starts: dict[str, int] = {}
        """By the name of the tensor that stands for a vector."""

    @classmethod
    def if_possible(cls, handle: MemoryHandle | None, longest: int) -> "ClientMemory | None":
        if handle:
            with contextlib.suppress(OSError):  # some sandboxes hide other processes' files
                _Mapping(handle.sample).first(1)
                return cls(handle, longest)
        return None

    def carries(self, dtype: Any, shape: Any) -> bool:
        """Whether this is a network's weights, or a vector of the same kind such as a gradient."""
        return tf.float32 == dtype and len(shape) == 1 and self._longest >= SHORTEST

    def inbound(self, key: str, length: int) -> tf.Tensor:
        """Stands for a placeholder. The server must not keep it beyond the call."""
        start = self._slot("in", key)
        vector = tf.ensure_shape(self._carry(start, length, tf.zeros([0])), [length])
        self._starts[vector.name] = start
        return vector

    def outbound(self, key: str, vector: tf.Tensor) -> tf.Tensor:
        """What to fetch in place of `vector`: its length, once it has been written."""
        start = self._slot("out", key)
        with tf.control_dependencies([self._carry(start, 0, vector)]):
            length = tf.identity(tf.size(vector))
        self._starts[length.name] = start
        return length

    def send(self, feed: Mapping[tf.Tensor, Any]) -> dict[tf.Tensor, Any]:
        """Puts the inbound vectors in place, and returns the rest of the feed."""
        for tensor, vector in feed.items():
            if (start := self._starts.get(tensor.name)) is not None:
                if vector.shape != tensor.shape:
                    raise ValueError(f"Expected {tensor.shape[0]:,} numbers, not {vector.shape}.")
                self._vectors.vector(start, len(vector))[:] = vector
        return {tensor: value for tensor, value in feed.items() if tensor.name not in self._starts}

    def receive(self, fetches: Mapping[str, Any], results: dict[str, Any]) -> None:
        """Replaces the lengths among the results with copies of their vectors."""
        for key, tensor in fetches.items():
            if tf.is_tensor(tensor) and (start := self._starts.get(tensor.name)) is not None:
                results[key] = aligned_copy(self._vectors.vector(start, int(results[key])))
                results[key].flags.writeable = False  # so a network can use it where it lies

    def inbound_rows(self, items: tf.Tensor, count: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        """The `items` of the call itself, unless `count` of them were put in `rows`."""
        return tf.cond(count > 0, lambda: self._carry_rows(count, size, items), lambda: items)

    def outbound_rows(self, items: tf.Tensor) -> Tensors:
        """What to fetch: few `items`, or none and the number and size of the `rows` they fill."""
        count = tf.size(items, tf.int64)
        size = tf.cast(tf.reduce_sum(tf.strings.length(items[:1])), tf.int64)
        are_many = count * size >= 4 * SHORTEST
        left = tf.cond(are_many, lambda: self._carry_rows(0 * count, size, items), lambda: items)
        return {"items": left, "rows": tf.cast(are_many, tf.int64) * count, "size": size}

    def rows(self, count: int, size: int) -> np.ndarray:
        """The place of a call's rows, which the next call may write again."""
        return self._rows.rows(int(count), int(size))

    @cached_property
    def _rows(self) -> _Memory:
        return _Memory()

    def _slot(self, direction: str, key: str) -> int:
        return self._slots.setdefault((direction, key), len(self._slots) * self._stride)

    def _carry(self, start: int, count: int, vector: tf.Tensor) -> tf.Tensor:
        place = [tf.constant(self._vectors.address), *tf.unstack(np.array([start, count])), vector]
        return tf.raw_ops.PyFunc(input=place, token=self._handle.token, Tout=[tf.float32])[0]

    def _carry_rows(self, count: tf.Tensor, size: tf.Tensor, items: tf.Tensor) -> tf.Tensor:
        place = [tf.constant(self._rows.address), count, size, items]
        (rows,) = tf.raw_ops.PyFunc(input=place, token=self._handle.rows_token, Tout=[tf.string])
        return tf.ensure_shape(rows, [None])
