"""What the proxy and TLS cost: one call to a server, by each way of reaching it.

python benchmarks/connections.py [--calls 3000]

The cost is the processor time of the server and its client together, so other load on the machine
changes it little. For a whole run, compare its steps a second with `cluster.private=false`.
"""

import argparse
import functools
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from rl_suite.runtime.access.certificate import create_certificate
from rl_suite.runtime.access.gateway import dial_gateway
from rl_suite.runtime.access.proxy import LOOPBACK, open_proxy
from rl_suite.runtime.access.relay import tuned
from rl_suite.runtime.host.backend import import_tensorflow

SERVE = """
from rl_suite.runtime.host.backend import import_tensorflow
import_tensorflow(convolutions=False)
import sys
from rl_suite.runtime.access.gateway import open_gateway
from rl_suite.runtime.ps.server import start_server
bare, private = (start_server("127.0.0.1", 0, 2, private) for private in (False, True))
gateway = open_gateway("127.0.0.1", 0, private.connect, lambda _: True, sys.argv[1])
print(*(server.address.split(":")[1] for server in (bare, private)), gateway, flush=True)
input()
"""
SIZES = (16, 350_000)
"""Numbers each way: of a call beside shared memory, and of the default Atari network without it."""
ROUNDS = 5
WAYS = ("No proxy", "One host", "Two hosts, if plain", "Two hosts, TLS")


def measure(server: psutil.Process, port: int, size: int, calls: int) -> float:
    import numpy as np
    import tensorflow as tf

    def used() -> float:
        return time.process_time() + sum(server.cpu_times()[:2])

    with tf.Graph().as_default(), tf.compat.v1.Session(f"grpc://{LOOPBACK}:{port}") as session:
        given = tf.compat.v1.placeholder(tf.float32, [size])
        answer, feed = given + 1, {given: np.ones(size, np.float32)}
        session.run(answer, feed)
        before = used()
        for _ in range(calls):
            session.run(answer, feed)
        return (used() - before) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=3000)
    calls = parser.parse_args().calls // ROUNDS
    import_tensorflow(convolutions=False)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    folder = tempfile.TemporaryDirectory()
    create_certificate(key := Path(folder.name, "key.pem"))
    with folder, subprocess.Popen([sys.executable, "-c", SERVE, key], **pipes) as servers:
        bare, private, gateway = map(int, servers.stdout.readline().split())
        plain = open_proxy(0, lambda: tuned(socket.create_connection((LOOPBACK, private))))
        encrypted = open_proxy(0, functools.partial(dial_gateway, (LOOPBACK, gateway), key))
        process, ports = psutil.Process(servers.pid), (bare, private, plain, encrypted)
        print(f"| Bytes each way | {' | '.join(f'{way}, ms' for way in WAYS)} |")
        print("|---" * (1 + len(WAYS)) + "|")
        for size, count in zip(SIZES, (calls, calls // 5), strict=True):
            rounds = [[measure(process, p, size, count) for p in ports] for _ in range(ROUNDS)]
            costs = (f"{1000 * statistics.median(each):.2f}" for each in zip(*rounds, strict=True))
            print(f"| {4 * size:,} | {' | '.join(costs)} |", flush=True)
        servers.kill()


if __name__ == "__main__":
    main()
