"""A parameter server that only this host can reach.

TensorFlow's server runs any graph that it is sent, and listens on every interface whatever
address it is given. So its socket is tied to the loopback device before it starts serving.
"""

import contextlib
import os
import resource
import socket
import time
from collections.abc import Iterator

import tensorflow as tf

from rl_suite.errors import RunError
from rl_suite.runtime.gateway import parse_ip


def start_server(host: str, port: int, threads: int) -> tuple[tf.distribute.Server, str]:
    """A running server and its address. Port 0 takes a free one."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)  # each worker takes a file or two
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    config = tf.compat.v1.ConfigProto(
        device_count={"GPU": 0},
        intra_op_parallelism_threads=1,
        inter_op_parallelism_threads=threads,
        experimental={"disable_thread_spinning": True},  # an idle thread would take a worker's core
    )
    try:
        # Each server is a cluster of its own, so no request is ever relayed through another.
        server = tf.distribute.Server({"ps": [f"{host}:{port}"]}, config=config, start=False)
    except tf.errors.OpError as error:
        raise RunError(f"Cannot listen on port {port}: {error.message}") from error
    port = int(server.target.rpartition(":")[2])
    _confine_to_loopback(port)
    server.start()
    return server, f"{host}:{port}"


def _confine_to_loopback(port: int) -> None:
    listeners = 0
    for own in _sockets_on(port):
        if own.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            try:
                own.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            except PermissionError:
                raise RunError(
                    "Confining a server to loopback needs Linux 5.7 or newer. Use cluster=single."
                ) from None
            listeners += 1
    if not listeners:
        raise RunError(f"Found no listening socket on port {port} to confine to loopback.")

    time.sleep(0.1)  # gRPC accepts whoever connected while the socket was still open to all
    for own in _sockets_on(port):
        with contextlib.suppress(OSError):  # a listener has no peer
            if not parse_ip(own.getpeername()[0]).is_loopback:
                own.shutdown(socket.SHUT_RDWR)


def _sockets_on(port: int) -> Iterator[socket.socket]:
    """This process's internet sockets on a local port, which gRPC gives no handle to."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            own = socket.socket(fileno=descriptor)
        except OSError:
            continue
        try:
            if own.family in (socket.AF_INET, socket.AF_INET6) and own.getsockname()[1] == port:
                yield own
        finally:
            own.detach()
