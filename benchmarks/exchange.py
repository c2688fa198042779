"""How many workers one parameter server can feed, for each network.

python benchmarks/exchange.py [--seconds 8]

Each case is a real run with one worker. The costs are the processor time that the server and the
worker take for one exchange, so other load on the machine changes them little.
"""

import argparse
import subprocess
import sys
import tempfile
import time

import psutil

from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run

CASES = (
    "env=cartpole network=mlp",
    *(f"env=pong network={name}" for name in ("compact", "universe_lstm", "nips", "nature")),
    *(f"env=sc2_sim network={name}" for name in ("atari_net", "fully_conv")),
)
COMMON = (
    "cluster.workers=1 cluster.threads=1 wandb.mode=disabled eval.every_steps=null "
    "cluster.shared_memory=false"  # as for a worker on another host
)
LINK_BYTES_PER_SECOND = 10e9 / 8


def measure(overrides: str, seconds: float) -> tuple[int, float, float]:
    """For one exchange: the bytes each way, and the server's and the worker's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        run = Run(folder)
        words = [*overrides.split(), *COMMON.split(), f"run_dir={folder}"]
        command = [sys.executable, "-m", "rl_suite", *words]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as launcher:

            def counts_at(moment: float) -> list[float]:
                steps = None
                while run.status().get("seconds", 0) < moment or steps in (None, run.env_steps):
                    if launcher.poll() is not None:
                        raise SystemExit(f"{overrides} ended early: {run.error}")
                    steps = run.env_steps  # a count that has just changed is exact
                    time.sleep(0.02)
                pids = {each["role"]: each["pid"] for each in run.status()["processes"]}
                used = (psutil.Process(pids[role]).cpu_times() for role in ("ps", "worker"))
                return [run.env_steps, *(each.user + each.system for each in used)]

            before = counts_at(3)
            after = counts_at(run.status()["seconds"] + seconds)
            launcher.terminate()
        config, shared = run.read_config(), Checkpoints(run).choose().shared["agent"]
    steps, server, worker = (late - early for early, late in zip(before, after, strict=True))
    exchanges = steps / (config["algo"]["unroll"] * config["algo"]["envs_per_update"])
    size = sum(array.nbytes for key, array in shared.items() if "." not in key)
    return size, server / exchanges, worker / exchanges


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8)
    seconds = parser.parse_args().seconds
    measured = "| Overrides | MB each way | Server, ms | Worker, ms "
    print(measured + "| Workers per server | Workers per link |")
    print("|---|---|---|---|---|---|")
    for overrides in CASES:
        size, server, worker = measure(overrides, seconds)
        costs = f"{size / 1e6:.2f} | {1000 * server:.1f} | {1000 * worker:.0f}"
        limits = f"{worker / server:.0f} | {worker * LINK_BYTES_PER_SECOND / size:,.0f}"
        print(f"| `{overrides}` | {costs} | {limits} |", flush=True)


if __name__ == "__main__":
    main()
