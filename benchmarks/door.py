"""What it costs to keep other users out: one call to a server, with the door and without.

python benchmarks/door.py [--calls 3000]

The cost is the processor time of the server and its client together, so other load on the machine
changes it little. For a whole run, compare its steps a second with `cluster.private=false`.
"""

import argparse
import statistics
import subprocess
import sys
import time

import psutil

from rl_suite.runtime.host.backend import import_tensorflow

SERVE = """
from rl_suite.runtime.host.backend import import_tensorflow
import_tensorflow(convolutions=False)
from rl_suite.runtime.ps.server import start_server
servers = [start_server("127.0.0.1", 0, 2, private) for private in (True, False)]
print(*(server.address for server in servers), flush=True)
input()
"""
SIZES = (16, 350_000)
"""Numbers each way: of a call beside shared memory, and of the default Atari network without it."""
ROUNDS = 5


def measure(server: psutil.Process, address: str, size: int, calls: int) -> float:
    import numpy as np
    import tensorflow as tf

    def used() -> float:
        return time.process_time() + sum(server.cpu_times()[:2])

    with tf.Graph().as_default(), tf.compat.v1.Session(f"grpc://{address}") as session:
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
    with subprocess.Popen([sys.executable, "-c", SERVE], text=True, **pipes) as servers:
        process, addresses = psutil.Process(servers.pid), servers.stdout.readline().split()
        print("| Bytes each way | With the door, ms | Without, ms |\n|---|---|---|")
        for size, count in zip(SIZES, (calls, calls // 10), strict=True):
            rounds = [[measure(process, a, size, count) for a in addresses] for _ in range(ROUNDS)]
            costs = (f"{1000 * statistics.median(each):.2f}" for each in zip(*rounds, strict=True))
            print(f"| {4 * size:,} | {' | '.join(costs)} |", flush=True)
        servers.kill()


if __name__ == "__main__":
    main()
