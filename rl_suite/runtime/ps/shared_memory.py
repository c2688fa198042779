"""Carries long vectors between a trainer and a server on its host, in memory that the two share.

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
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from rl_suite.runtime.host.unnamed_files import unnamed_file

SHORTEST = 1 << 15
"""Shorter networks travel in the call itself, which spares the server a call into Python."""


class MemoryHandle(NamedTuple):
    """What a server publishes."""

    token: str
    """Of the Python function that graphs call to reach a client's memory."""
    sample: str
    """The address of some memory of its own. Whoever can open that can be reached in turn."""


class _Memory:
    def __init__(self) -> None:
        name = f"rl_suite-{secrets.token_hex(8)}"
        self._file = unnamed_file(name)
        self.address = f"/proc/{os.readlink('/proc/self')}/fd/{self._file.fileno()} {name}"
        self.grow(1)

    def grow(self, floats: int) -> None:
        """Pages cost nothing until they are written."""
        self._file.truncate(4 * floats)


def _is_alive(address: str) -> bool:
    """A process id or a descriptor may since have gone to another, but the name has not."""
    path, name = address.split()
    with contextlib.suppress(OSError):
        return name in os.readlink(path)
    return False


def _open(address: str) -> np.ndarray:
    if not _is_alive(address):
        raise FileNotFoundError(f"The shared memory at {address} is gone.")
    with open(address.split()[0], "r+b") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), 0), np.float32)


class ServerMemory:
    """A server's side. Keep it for as long as the server runs."""

    def __init__(self) -> None:
        self._opened: dict[str, np.ndarray] = {}
        self._lock, self._sample, self._graph = threading.Lock(), _Memory(), tf.Graph()
        with self._graph.as_default():
            token = tf.numpy_function(self._carry, [], []).get_attr("token").decode()
        self.handle = MemoryHandle(token, self._sample.address)

    def _carry(self, address: bytes, start: int, count: int, vector: np.ndarray) -> np.ndarray:
        """Writes `vector` from `start` on, and returns the `count` numbers there with no copy."""
        with self._lock:
            if (key := address.decode()) not in self._opened:
                self._opened = {old: m for old, m in self._opened.items() if _is_alive(old)}
                self._opened[key] = _open(key)
            memory = self._opened[key][start:]
        memory[: len(vector)] = vector
        return memory[:count]


class ClientMemory:
    """A trainer's side, for one server. Build the whole graph before the first call.

    Args:
        longest: the length of the longest vector.
    """

    def __init__(self, handle: MemoryHandle, longest: int) -> None:
        self._token, self._own = handle.token, _Memory()
        self._stride = -(-longest // 1024) * 1024  # whole pages, which are aligned for TensorFlow
        self._slots: dict[tuple[str, str], int] = {}
        self._starts: dict[str, int] = {}
        """By the name of the tensor that stands for a vector."""
        self._memory = _open(self._own.address)

    @classmethod
    def if_useful(cls, handle: MemoryHandle | None, longest: int) -> "ClientMemory | None":
        if handle and longest >= SHORTEST:
            with contextlib.suppress(OSError):  # some sandboxes hide other processes' files
                _open(handle.sample)
                return cls(handle, longest)
        return None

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
                self._memory[start : start + tensor.shape[0]] = vector
        return {tensor: value for tensor, value in feed.items() if tensor.name not in self._starts}

    def receive(self, fetches: Mapping[str, Any], results: dict[str, Any]) -> None:
        """Replaces the lengths among the results with copies of their vectors."""
        for key, tensor in fetches.items():
            if tf.is_tensor(tensor) and (start := self._starts.get(tensor.name)) is not None:
                results[key] = self._memory[start : start + results[key]].copy()

    def _slot(self, direction: str, key: str) -> int:
        if (direction, key) not in self._slots:
            self._slots[direction, key] = len(self._slots) * self._stride
            self._own.grow(len(self._slots) * self._stride)
            self._memory = _open(self._own.address)
        return self._slots[direction, key]

    def _carry(self, start: int, count: int, vector: tf.Tensor) -> tf.Tensor:
        place = [tf.constant(self._own.address), tf.constant(start, tf.int64), tf.constant(count)]
        return tf.raw_ops.PyFunc(input=[*place, vector], token=self._token, Tout=[tf.float32])[0]
