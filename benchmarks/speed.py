"""rl_suite beside Stable-Baselines3, SBX, Sample Factory and RLlib, in turn on the same cores.

python benchmarks/speed.py [PART ...]

It installs the peers, and prints the tables of docs/performance.md. Use an idle machine.
"""

import argparse
import math
import os
import signal
import sys
from collections import defaultdict
from pathlib import Path
from typing import TypeAlias

import speed_tables as tables
from record import RESULTS, stamp, write_fields
from tabulate import tabulate
from trials import Contender, Goal, ours, peer, throughput, time_to

Results: TypeAlias = dict[Contender, list[dict[str, float]]]

SB3, SBX, FACTORY = "Stable-Baselines3", "SBX", "Sample Factory"
ATARI, THREADS = ("native-emulator", "subprocesses", "in-process"), ("one-thread", "all-threads")
RAY = ("runners", "in-process")
CORES = [str(core) for core in sorted(os.sched_getaffinity(0))]

ENDLESS = "total_steps=1e12"
NATURE = f"env.sticky=0 network=nature {ENDLESS}"
CARTPOLE = f"env=cartpole network=mlp {ENDLESS}"
PPO = "algo=ppo algo.total_envs=8 algo.unroll=128 algo.epochs=4 algo.minibatch_size=256"
# SB3's defaults, on 16 environments.
DQN = (
    "algo=dqn algo.batch_size=32 algo.updates_per_step=0.25 algo.warmup_steps=100 algo.n_step=1 "
    "algo.dueling=false algo.double=false algo.quantiles=1 algo.munchausen.enabled=false "
    "algo.priorities.enabled=false network.layer_norm=false algo.replay_size=50000 "
    "algo.tau=1 algo.target_every=2500"
)
# SBX's defaults, on 16 environments.
SAC = (
    "algo=sac network.hidden=[256,256] network.layer_norm=false algo.batch_size=256 "
    "algo.updates_per_step=1 algo.warmup_steps=100 algo.n_step=1 algo.delay=1 "
    "algo.optimizer.name=adam algo.lr=3e-4 algo.tau=0.005 algo.publish_every=128"
)

RACES = {
    "a3c": [
        ours(f"env=mspacman algo.unroll=5 algo.normalize_returns=false {NATURE}"),
        *(peer(SB3, "a3c", setup) for setup in ATARI),
        *(peer(FACTORY, "a3c", setup) for setup in ("envpool", "envpool-serial", "wrappers")),
    ],
    "ppo": [
        ours(f"env=pong {PPO} algo.lr=2.5e-4 algo.clip=0.1 {NATURE}"),
        peer(SB3, "ppo", "native-emulator"),
        *(peer("RLlib", "ppo", setup) for setup in RAY),
    ],
    "ppo_cartpole": [
        ours(f"{CARTPOLE} algo=ppo"),
        peer(SB3, "ppo_cartpole", "one-thread"),
        *(peer("RLlib", "ppo_cartpole", setup) for setup in RAY),
    ],
    "ddpg": [
        ours(f"env=reacher experiment=ddpg_classic {ENDLESS}"),
        *(peer(SB3, "ddpg", setup) for setup in THREADS),
    ],
    "sac": [
        ours(f"env=half_cheetah {SAC} {ENDLESS}"),
        *(peer(SBX, "HalfCheetah-v5", setup) for setup in ("defaults", "16-environments")),
    ],
    "dqn": [
        ours(f"{CARTPOLE} {DQN} network.hidden=[64,64]"),
        *(peer(SB3, "dqn", setup) for setup in THREADS),
    ],
    "dqn_atari": [ours(f"env=pong {DQN} {NATURE}"), peer(SB3, "dqn_atari", "all-threads")],
    "cartpole": [ours(CARTPOLE), *(peer(SB3, "cartpole", setup) for setup in THREADS)],
    "cartpole_short": [
        ours(f"{CARTPOLE} algo.unroll=5"),
        *(peer(SB3, "cartpole_short", setup) for setup in THREADS),
    ],
    "batch": [
        ours(f"env=gym env.id=CartPole-v1 algo=ppo {ENDLESS}"),
        *(peer(SB3, "batch", setup) for setup in THREADS),
        *(peer(FACTORY, "batch", setup) for setup in ("batch", "batch-serial")),
    ],
    "workers": [
        ours(f"env=mspacman {ENDLESS}", "2 workers on 2 cores", ",".join(CORES[:2])),
        ours(f"env=mspacman {ENDLESS}", "1 worker on 1 core", CORES[0]),
    ],
    "impala": [ours(f"env=pong algo=impala {ENDLESS}")],
    "chess": [ours(f"env=chess algo=td_leaf eval.at_start=false {ENDLESS}")],
    "starcraft": [ours(f"env=sc2_sim {ENDLESS}")],
    "painting": [ours(f"experiment=spiral_l2 env=paint_shapes {ENDLESS}")],
}

GOALS = {
    "solve_cartpole": (
        Goal(score=475, episodes=100, steps=500_000),
        [ours("env=cartpole"), peer(SB3, "cartpole_short", "one-thread")],
    ),
    "solve_pendulum": (
        Goal(score=-200, episodes=10, steps=20_000),
        [ours("env=pendulum algo=ddpg"), peer(SB3, "pendulum", "all-threads")],
    ),
    "solve_half_cheetah": (
        Goal(score=5000, episodes=5, steps=300_000),
        [ours("env=half_cheetah algo=sac"), peer(SBX, "HalfCheetah-v5", "crossq-256")],
    ),
    "solve_hopper": (
        Goal(score=1500, episodes=5, steps=300_000),
        [ours("env=hopper algo=sac"), peer(SBX, "Hopper-v5", "crossq-256")],
    ),
    "solve_walker": (
        Goal(score=1500, episodes=5, steps=300_000),
        [ours("env=walker2d algo=sac"), peer(SBX, "Walker2d-v5", "crossq-256")],
    ),
    "solve_pong": (Goal(score=17, episodes=20, steps=1_000_000), [ours("experiment=ppo_pong")]),
}


def race(contenders: list[Contender], rounds: int, seconds: float) -> Results:
    """After the first round, each peer goes on in its fastest set-up only."""
    results: Results = defaultdict(list)
    for seed in range(rounds):
        for contender in contenders:
            results[contender].append(throughput(contender, seed, seconds))
            _note(contender, results[contender][-1])
        by_speed = sorted(contenders, key=lambda each: results[each][0]["steps/s"])
        fastest = {each.library: each for each in by_speed}
        contenders = [c for c in contenders if c.library == "rl_suite" or c in fastest.values()]
    return results


def solve(part: str, seeds: int, keep: Path | None, patience: float) -> Results:
    """A peer is stopped once it has trained `patience` times as long as rl_suite did."""
    goal, contenders = GOALS[part]
    results: Results = defaultdict(list)
    for seed in range(seeds):
        limit = math.inf
        for contender in contenders:
            folder = keep / f"{part}-{seed}" if keep and contender.library == "rl_suite" else None
            results[contender].append(time_to(goal, contender, seed, folder, limit))
            limit = patience * results[contenders[0]][-1]["seconds"]
            _note(contender, results[contender][-1])
    return results


def _print_table(headers: list[str], rows: list[list[str]]) -> None:
    print(tabulate(rows, headers, "github", disable_numparse=True), end="\n\n", flush=True)


def _note(contender: Contender, figures: dict[str, float]) -> None:
    cells = ", ".join(f"{key} {value:,.1f}" for key, value in figures.items())
    print(f"{contender.library} {contender.setup}: {cells}", file=sys.stderr, flush=True)


def main() -> None:
    parts = [*RACES, *GOALS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; or all")
    parser.add_argument("--rounds", type=int, help="3, or 5 seeds of CartPole and Pendulum")
    parser.add_argument("--seconds", type=float, default=12, help="timed, after a warm-up")
    parser.add_argument(
        "--patience", type=float, default=math.inf, help="times our time to a score"
    )
    parser.add_argument("--keep", type=Path, help="a new folder for our runs towards a score")
    parser.add_argument("--record", action="store_true", help="under benchmarks/results/speed")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}. Choose from {', '.join(parts)}.")
    if options.seconds <= 0 or (options.rounds is not None and options.rounds < 1):
        parser.error("--rounds and --seconds should be positive.")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already. --keep needs a new folder.")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # which stops the current run too
    for part in options.parts or parts:
        print(f"## {part}\n", flush=True)
        if part in RACES:
            results = race(RACES[part], options.rounds or 3, options.seconds)
            shown = [(tables.RACE, tables.race_rows), (tables.SPLIT, tables.split_rows)]
        else:
            seeds = options.rounds or (5 if part in ("solve_cartpole", "solve_pendulum") else 3)
            results, shown = (
                solve(part, seeds, options.keep, options.patience),
                [(tables.TIMES, tables.time_rows)],
            )
        entries = [tables.Entry(*contender[:2], rounds) for contender, rounds in results.items()]
        for header, rows_of in shown:
            _print_table(header, rows_of(entries))
        if options.record:
            write_fields(stamp() | {"contenders": entries}, RESULTS / f"speed/{part}.json")


if __name__ == "__main__":
    main()
