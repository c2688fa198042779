"""Predicts the speed of Atari runs on more cores than this machine has, for docs/scaling.md.

python benchmarks/predict.py [a3c] [ppo] [--seconds 6]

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


SETUPS = {
    "a3c": [
        *(Setup(2, 2, 32), Setup(16, 16, 32), Setup(16, 8, 32), Setup(16, 4, 32)),
        *(Setup(16, 16, 256), Setup(64, 4, 32), Setup(64, 16, 256)),
    ],
    "ppo": [Setup(2, 2, 16), Setup(16, 16, 16), Setup(64, 16, 16)],
}
"""The first of each is the default on 2 cores, which efficiency is measured against."""


class Costs(NamedTuple):
    """Seconds for one step."""

    worker: float
    """On the clock, with its wait for its own calls."""
    server: float
    actor: float


@functools.cache
def measure(overrides: str, threads: int, seconds: float) -> Costs:
    with Trial(ours(f"{overrides} {ALONE} cluster.threads={threads}"), seed=0) as trial:
        counts = trial.counts()
        first = next(row for row in counts if row["seconds"] >= WARMUP_SECONDS)
        before = trial.cpu_seconds()
        last = next(row for row in counts if row["seconds"] >= first["seconds"] + seconds)
        used, steps = trial.cpu_seconds() - before, last["env_steps"] - first["env_steps"]
    return Costs(
        (last["seconds"] - first["seconds"]) / steps, used["ps"] / steps, used["actor"] / steps
    )


def predict(algo: str, setup: Setup, seconds: float) -> tuple[str, float, str]:
    """What was measured, the steps a second, and what limits them."""
    threads, share = setup.cores // setup.workers, f"algo.total_envs={setup.envs // setup.workers}"
    if algo == "ppo":
        return with_a_learner(f"env=pong algo=ppo {share}", setup, seconds)
    overrides = f"env=mspacman {share}"
    worker, server, _ = measure(overrides, 1, seconds)
    measured = f"worker {1e6 * worker:.0f}, server {1e6 * server:.0f}"
    if threads > 1:
        with_two = measure(overrides, 2, seconds).worker
        measured += f", two threads {1e6 * with_two:.0f}"
        parallel = min(max(2 * (worker - with_two), 0), worker - server)
        worker -= parallel * (1 - 1 / threads)
    times = {"workers": worker / setup.workers, "the server": server}  # no worker waits for another
    return measured, 1 / max(times.values()), max(times, key=lambda name: times[name])


def with_a_learner(overrides: str, setup: Setup, seconds: float) -> tuple[str, float, str]:
    """The actors and the learner take turns, and the learner then has every core."""
    longer = f"{overrides} algo.unroll=256"  # so that one environment fills a minibatch
    one, two = (measure(longer, threads, seconds) for threads in (1, 2))
    learner, with_two = (each.worker - each.actor - each.server for each in (one, two))
    parallel = min(max(2 * (learner - with_two), 0), learner)
    times = {
        "actors": one.actor / setup.workers,
        "the learner": learner - parallel * (1 - 1 / setup.cores),
        "the server": one.server,
    }
    costs = {"actor": one.actor, "server": one.server, "learner": learner, "two threads": with_two}
    measured = ", ".join(f"{name} {1e6 * cost:.0f}" for name, cost in costs.items())
    return measured, 1 / sum(times.values()), max(times, key=lambda name: times[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algos", nargs="*", default=list(SETUPS))
    parser.add_argument("--seconds", type=float, default=6)
    options = parser.parse_args()
    setups = "| Algorithm | Cores | Workers | Environments "
    print(setups + "| Measured µs a step (with two threads) | Steps/s | Efficiency | Bottleneck |")
    print("|---" * 8 + "|")
    for algo in options.algos:
        per_core = 0.0
        for setup in SETUPS[algo]:
            measured, rate, limit = predict(algo, setup, options.seconds)
            per_core = per_core or rate / setup.cores
            speed = (f"{round(rate, -2):,.0f}", f"{rate / setup.cores / per_core:.0%}")
            print(
                "|", " | ".join(map(str, (algo, *setup, measured, *speed, limit))), "|", flush=True
            )


if __name__ == "__main__":
    main()
