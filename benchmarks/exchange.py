"""What crosses the network for each step, and what that costs the server.

python benchmarks/exchange.py [--workers 64] [--seconds 20]

Two network namespaces stand in for two hosts. The first has the server, any learner and half of the
workers, which have eight environments each. Bytes and calls are counts, and the server's cost is
processor time, so it matters little that so many processes share a few cores.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import read_rows

CASES = {
    "PPO, Humanoid": "env=humanoid algo=ppo",
    "IMPALA, Pong": "env=pong algo=impala",
    "A3C, Ms. Pac-Man": "env=mspacman algo=a3c",
}
COMMON = "cluster.nodes=2 cluster.interface=eth0 wandb.mode=disabled eval.every_steps=null"
LINK_BYTES_PER_SECOND = 10e9 / 8


@contextlib.contextmanager
def two_hosts() -> Iterator[list[tuple[int, list[str]]]]:
    """For each, a process inside it, and the words that run a command there."""
    with contextlib.ExitStack() as stack:
        hosts, outer = [], ["unshare", "--user", "--map-root-user"]
        for _ in range(2):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = subprocess.Popen([*outer, "--net", "sh", "-c", "echo; cat"], **pipes)
            stack.enter_context(holder).stdout.readline()
            enter = f"nsenter -t {holder.pid} -U -n --preserve-credentials".split()
            hosts.append((holder.pid, enter))
            outer = [*enter, "unshare"]
        cable = [f"link add eth0 type veth peer name eth0 netns {hosts[1][0]}"]
        for number, (_, enter) in enumerate(hosts, 1):
            up = ["link set lo up", f"addr add 10.9.9.{number}/24 dev eth0", "link set eth0 up"]
            script = "\n".join(cable * (number == 1) + up)
            subprocess.run([*enter, "ip", "-batch", "-"], input=script, text=True, check=True)
        yield hosts


def bytes_on_the_link(pid: int) -> tuple[int, int]:
    """That this process's host has received, and sent."""
    figures = Path(f"/proc/{pid}/net/dev").read_text().partition("eth0:")[2].split()
    return int(figures[0]), int(figures[8])


def measure(overrides: str, workers: int, seconds: float) -> list[float]:
    """For each step of the second host: bytes up and down. For any step: calls, server seconds."""
    with contextlib.ExitStack() as stack:
        run, hosts = (
            Run(stack.enter_context(tempfile.TemporaryDirectory())),
            stack.enter_context(two_hosts()),
        )
        sizes = f"cluster.workers={workers} algo.total_envs={8 * workers} total_steps=1e9"
        words = f"{overrides} {COMMON} {sizes} run_dir={run.path}".split()
        launchers = []
        for rank, (_, enter) in enumerate(hosts):
            slurm = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": str(rank)}
            command = [*enter, sys.executable, "-m", "rl_suite", *words]
            started = subprocess.Popen(command, env=os.environ | slurm, stdout=subprocess.DEVNULL)
            launchers.append(stack.enter_context(started))
            stack.callback(started.kill)

        def counts_after(steps: int, moment: float) -> list[float]:
            while run.env_steps < steps or time.monotonic() < moment:
                if any(each.poll() is not None for each in launchers):
                    raise SystemExit(f"{overrides} ended early: {run.error}")
                time.sleep(0.2)
            server = next(p["pid"] for p in run.status()["processes"] if p["role"] == "ps")
            used = sum(psutil.Process(server).cpu_times()[:2])
            return [run.env_steps, *bytes_on_the_link(hosts[0][0]), used]

        before = counts_after(20_000, 0)
        after = counts_after(0, time.monotonic() + seconds)
        rows = [row for row in read_rows(run.metrics_file) if row["env_steps"] > before[0]]
    steps, up, down, server = (late - early for early, late in zip(before, after, strict=True))
    calls, rate = (
        sum(r.get(f"system/{k}_per_second", 0) for r in rows) for k in ("calls", "steps")
    )
    return [2 * up / steps, 2 * down / steps, calls / rate, server / steps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--only", default="", help="a part of a case's name")
    options = parser.parse_args()
    measured = (
        "| Run | kB a step, up | kB a step, down | Calls for 1,000 steps | Server, µs a step "
    )
    print(measured + "| Steps/s for a core of the server | Steps/s for 10 Gbit/s |")
    print("|---|---|---|---|---|---|---|")
    for title in (title for title in CASES if options.only in title):
        up, down, calls, server = measure(CASES[title], options.workers, options.seconds)
        costs = f"{up / 1000:.1f} | {down / 1000:.1f} | {1000 * calls:.0f} | {1e6 * server:.0f}"
        limits = (
            f"{round(x, -3):,.0f}" for x in (1 / server, LINK_BYTES_PER_SECOND / max(up, down))
        )
        print(f"| {title} | {costs} | {' | '.join(limits)} |", flush=True)


if __name__ == "__main__":
    main()
