"""Predicts the speed of Atari runs on more cores than this machine has, for docs/scaling.md.

python benchmarks/predict.py [a3c] [ppo] [--seconds 6]

Each row is a real run of one worker, with the share of the work that it would have in the large
cluster. What is measured is the processor time of each role for one step. The model takes all of a
server's time to be serial, and leaves out that cores compete for memory.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from trials import WARMUP_SECONDS, Trial, ours

ALONE = "cluster.workers=1 cluster.threads=1 total_steps=1e12 eval.episodes=1"
CORES = (2, 16, 64)


class Prediction(NamedTuple):
    setup: str
    costs: Counter[str]
    seconds: dict[str, float]
    """For one step of the whole run, by what takes them."""
    are_added: bool
    """Whether those take turns. Otherwise they overlap, and the longest decides."""

    @property
    def rate(self) -> float:
        return 1 / (sum if self.are_added else max)(self.seconds.values())


def costs_of(overrides: str, seconds: float) -> Counter[str]:
    """Each role's processor seconds for one step."""
    with Trial(ours(f"{overrides} {ALONE}"), seed=0) as trial:
        counts = trial.counts()
        first = next(row for row in counts if row["seconds"] >= WARMUP_SECONDS)
        before = trial.cpu_seconds()
        last = next(row for row in counts if row["seconds"] >= first["seconds"] + seconds)
        used, steps = trial.cpu_seconds() - before, last["env_steps"] - first["env_steps"]
    return Counter({role: spent / steps for role, spent in used.items()})


def a3c(cores: int, seconds: float) -> Iterator[Prediction]:
    """A worker waits for its own call to the server, and for no other worker."""
    for envs in (32, 256) if cores > 2 else (32,):
        workers = min(cores, envs)
        costs = costs_of(f"env=mspacman algo.total_envs={envs // workers}", seconds)
        times = {"workers": (costs["worker"] + costs["ps"]) / workers, "the server": costs["ps"]}
        yield Prediction(f"{workers} workers, {envs} environments", costs, times, are_added=False)


def ppo(cores: int, seconds: float) -> Iterator[Prediction]:
    """Workers wait while the server takes each one's gradient in turn."""
    for workers in {2: (2,), 16: (4, 8, 16)}.get(cores, ()):  # the default has 16 environments
        sizes = f"algo.total_envs={16 // workers} algo.minibatch_size={256 // workers}"
        costs = costs_of(f"env=pong algo=ppo algo.gradients_by=workers {sizes}", seconds)
        times = {"workers": costs["worker"] / workers, "the server": costs["ps"]}
        yield Prediction(f"{workers} workers", costs, times, are_added=True)
    if cores == 16:
        yield ppos_learner(cores, seconds)


def ppos_learner(cores: int, seconds: float) -> Prediction:
    """The learner's threads are taken to scale as the square root of their number."""
    own = "env=pong algo=ppo algo.gradients_by=learner"
    costs = costs_of(own, seconds)
    costs["actor"] = costs_of(f"{own} algo.total_envs=1 algo.minibatch_size=16", seconds)["actor"]
    times = {
        "actors": costs["actor"] / cores,
        "the learner": costs["learner"] / cores**0.5,
        "the server": costs["ps"],
    }
    return Prediction(f"{cores} actors and a learner", costs, times, are_added=True)


def main() -> None:
    models = {"a3c": a3c, "ppo": ppo}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algos", nargs="*", default=list(models))
    parser.add_argument("--seconds", type=float, default=6)
    options = parser.parse_args()
    print("| Algorithm | Cores | Set-up | Measured µs a step | Steps/s | Efficiency | Limit |")
    print("|---" * 7 + "|")
    for algo in options.algos:
        per_core = 0.0
        for cores in CORES:
            for each in models[algo](cores, options.seconds):
                per_core = per_core or each.rate / cores
                roles = (role for role in ("worker", "actor", "learner", "ps") if each.costs[role])
                costs = ", ".join(f"{role} {1e6 * each.costs[role]:.0f}" for role in roles)
                limit = max(each.seconds, key=lambda name, each=each: each.seconds[name])
                speed = f"{round(each.rate, -2):,.0f} | {each.rate / cores / per_core:.0%}"
                print(
                    f"| {algo} | {cores} | {each.setup} | {costs} | {speed} | {limit} |", flush=True
                )


if __name__ == "__main__":
    main()
