"""Lets a call wait on the server until another has raised a count, instead of asking again.

A graph's own ways to block cannot time out without failing the whole call, so it waits in Python.
"""

import threading

import numpy as np
import tensorflow as tf

EVERYONE = "everyone"
"""The topic that ends all waits."""


class ServerSignals:
    """Keep it for as long as the server runs. Each call that waits holds one of its threads."""

    def __init__(self) -> None:
        self._levels: dict[bytes, int] = {}
        self._waiting: dict[threading.Event, tuple[bytes, int]] = {}
        self._lock, self._graph = threading.Lock(), tf.Graph()
        with self._graph.as_default():
            self.token = tf.numpy_function(self._signal, [], []).get_attr("token").decode()

    def _signal(self, topic: bytes, level: int, seconds: float) -> np.bool_:
        if seconds:
            self._wait(topic, level, float(seconds))
            return np.True_
        with self._lock:
            self._levels[topic] = max(level, self._levels.get(topic, 0))
            for event, (awaited, wanted) in self._waiting.items():
                if topic == EVERYONE.encode() or (awaited == topic and wanted <= level):
                    event.set()
        return np.True_

    def _wait(self, topic: bytes, wanted: int, seconds: float) -> None:
        event = threading.Event()
        with self._lock:
            if self._levels.get(topic, 0) >= wanted:
                return
            self._waiting[event] = topic, wanted
        event.wait(seconds)
        with self._lock:
            del self._waiting[event]


def signal(token: str, topic: str, level: tf.Tensor, seconds: tf.Tensor | float) -> tf.Tensor:
    """In a client's graph: waits so long for a topic to reach a level. With 0, says that it has."""
    inputs = [tf.constant(topic), level, tf.convert_to_tensor(seconds)]
    return tf.raw_ops.PyFunc(input=inputs, token=token, Tout=[tf.bool])[0]
