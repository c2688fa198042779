"""A parameter server that only its owner can reach.

TensorFlow's server runs any graph that it is sent, and listens on every interface whatever
address it is given. So it is moved to a private socket before it starts, and reached by a proxy.
"""

import os
import socket
from typing import NamedTuple

import tensorflow as tf

from rl_suite.errors import RunError
from rl_suite.runtime.access.listeners import PrivateSocket, confine_to_loopback, replacing_listener
from rl_suite.runtime.access.protection import OTHER_WAYS
from rl_suite.runtime.access.proxy import LOOPBACK, open_proxy
from rl_suite.runtime.access.relay import Connect, tuned


class Server(NamedTuple):
    """Keep it for as long as it is to run."""

    tensorflow: tf.distribute.Server
    address: str
    """For clients on this host."""
    connect: Connect
    """For this process, which need not pass the proxy."""


def start_server(host: str, port: int, threads: int, private: bool = True) -> Server:
    """Port 0 takes a free one. Unless it is `private`, every user of this host can reach it."""
    os.environ["TF_GRPC_REUSE_PORT"] = "true" if private else "false"
    return _start_private(host, port, threads) if private else _start_open(host, port, threads)


def _start_private(host: str, port: int, threads: int) -> Server:
    try:
        inner = PrivateSocket()
        with replacing_listener(inner.listener) as shared_port:
            server = _create(host, shared_port, threads)
    except OSError as error:
        raise RunError(f"Cannot close a server to other users: {error}. {OTHER_WAYS}") from error
    server.start()
    return Server(server, f"{host}:{open_proxy(port, inner.connect)}", inner.connect)


def _start_open(host: str, port: int, threads: int) -> Server:
    server = _create(host, port, threads)
    port = int(server.target.rpartition(":")[2])
    try:
        confine_to_loopback(port)
    except OSError as error:
        raise RunError(
            f"Cannot confine a server to loopback ({error}). With cluster.private=false, that "
            "needs Linux 5.7 or newer. Use cluster=single."
        ) from None
    server.start()
    address = (LOOPBACK, port)
    return Server(server, f"{host}:{port}", lambda: tuned(socket.create_connection(address)))


def _create(host: str, port: int, threads: int) -> tf.distribute.Server:
    config = tf.compat.v1.ConfigProto(
        device_count={"GPU": 0},
        intra_op_parallelism_threads=1,
        inter_op_parallelism_threads=threads,
        experimental={"disable_thread_spinning": True},  # an idle thread would take a worker's core
    )
    try:
        # Each server is a cluster of its own, so no request is ever relayed through another.
        return tf.distribute.Server({"ps": [f"{host}:{port}"]}, config=config, start=False)
    except tf.errors.OpError as error:
        raise RunError(f"Cannot listen on port {port}: {error.message}") from error
