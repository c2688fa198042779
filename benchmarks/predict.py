"""Predicts A3C's speed on Ms. Pac-Man on more cores than this machine has, for docs/scaling.md.

python benchmarks/predict.py [--seconds 6]

Each row is a real run of one worker, with the share of the work that it would have in the large
cluster. What is measured is the time of a step, and the server's processor time for it. A worker
with threads is run with one and with two, and Amdahl's law gives the rest. The model takes all of a
server's time to be serial, and leaves out that cores compete for memory.
"""

import argparse
import functools
from typing import NamedTuple

from trials import WARMUP_SECONDS, Trial, ours

ALONE = "cluster.workers=1 total_steps=1e12 eval.episodes=1"


class Setup(NamedTuple):
    cores: int
    workers: int
    envs: int


SETUPS = [
    *(Setup(2, 2, 32), Setup(16, 16, 32), Setup(16, 8, 32), Setup(16, 4, 32)),
    *(Setup(16, 16, 256), Setup(64, 4, 32), Setup(64, 16, 256)),
]
"""The first is the default on 2 cores, which efficiency is measured against."""


class Costs(NamedTuple):
    """Seconds for one step."""

    worker: float
    """On the clock, with its wait for its own calls."""
    server: float


@functools.cache
def measure(overrides: str, threads: int, seconds: float) -> Costs:
    with Trial(ours(f"{overrides} {ALONE} cluster.threads={threads}"), seed=0) as trial:
        counts = trial.counts()
        first = next(row for row in counts if row["seconds"] >= WARMUP_SECONDS)
        before = trial.cpu_seconds()
        last = next(row for row in counts if row["seconds"] >= first["seconds"] + seconds)
        used, steps = trial.cpu_seconds() - before, last["env_steps"] - first["env_steps"]
    return Costs((last["seconds"] - first["seconds"]) / steps, used["ps"] / steps)


def predict(setup: Setup, seconds: float) -> tuple[str, float, str]:
    """What was measured, the steps a second, and what limits them."""
    threads, share = setup.cores // setup.workers, f"algo.total_envs={setup.envs // setup.workers}"
    overrides = f"env=mspacman {share}"
    worker, server = measure(overrides, 1, seconds)
    measured = f"worker {1e6 * worker:.0f}, server {1e6 * server:.0f}"
    if threads > 1:
        with_two = measure(overrides, 2, seconds).worker
        measured += f", two threads {1e6 * with_two:.0f}"
        parallel = min(max(2 * (worker - with_two), 0), worker - server)
        worker -= parallel * (1 - 1 / threads)
    times = {"workers": worker / setup.workers, "the server": server}  # no worker waits for another
    return measured, 1 / max(times.values()), max(times, key=lambda name: times[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6)
    options = parser.parse_args()
    setups = "| Algorithm | Cores | Workers | Environments "
    print(setups + "| Measured µs a step (with two threads) | Steps/s | Efficiency | Bottleneck |")
    print("|---" * 8 + "|")
    per_core = 0.0
    for setup in SETUPS:
        measured, rate, limit = predict(setup, options.seconds)
        per_core = per_core or rate / setup.cores
        speed = (f"{round(rate, -2):,.0f}", f"{rate / setup.cores / per_core:.0%}")
        print("|", " | ".join(map(str, ("A3C", *setup, measured, *speed, limit))), "|", flush=True)


if __name__ == "__main__":
    main()
