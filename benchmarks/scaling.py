"""The runs of docs/scaling.md.

python benchmarks/scaling.py large scores waiting

Each run leaves a record under benchmarks/results/scaling/. One that has its record is not repeated.
"""

import argparse
import fnmatch
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from record import RESULTS, write_record

from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import read_rows

HERE = Path(__file__).resolve().parent
SEEDS = (1, 2, 3)


class Case(NamedTuple):
    """A row of a table."""

    name: str
    overrides: str
    columns: tuple[int, ...]
    """Numbers of workers."""
    goal: float | None = None
    """The run is timed to its first evaluation with this score, and stopped."""


def sleeping(seconds: float) -> str:
    return f"env.wrappers=[{{_target_:sleepy.Sleepy,seconds:{seconds}}}] eval.env.wrappers=[]"


ONCE, SIZES = "eval.every_steps=null", (1, 8)
CARTPOLE = f"env=cartpole {sleeping(0.02)} eval.every_steps=2048"
PENDULUM = "env=pendulum eval.every_steps=500"
MILLION = f"total_steps=1e6 eval.episodes=20 {ONCE}"
PONG = f"total_steps=5e5 schedule_steps=1.5e6 eval.episodes=8 {ONCE}"
PUSHING = "algo.asynchronous=true"
PARTS = {
    "scores": [
        Case(
            "ppo-pendulum", f"env=pendulum algo=ppo total_steps=2e5 eval.episodes=64 {ONCE}", SIZES
        ),
        Case("sac-reacher", f"env=reacher algo=sac total_steps=2e4 {ONCE}", SIZES),
        Case("a3c-cartpole", f"env=cartpole algo=a3c {ONCE}", SIZES),
        Case("impala-cartpole", f"env=cartpole algo=impala total_steps=1.5e5 {ONCE}", SIZES),
    ],
    "large": [
        Case("a3c-mspacman", f"env=mspacman algo=a3c {MILLION}", (2, 16)),
        Case("a3c-pong", f"env=pong algo=a3c {PONG}", (2, 16)),
        Case("ppo-hopper", f"env=hopper algo=ppo {MILLION}", (2, 16)),
    ],
    "asynchronous": [
        Case(
            "ddpg-reacher-short", f"env=reacher algo=ddpg {PUSHING} total_steps=2e4 {ONCE}", (10,)
        ),
        Case("ddpg-reacher", f"env=reacher algo=ddpg {PUSHING} {ONCE}", (10,)),
        Case("ddpg_classic-reacher", f"env=reacher experiment=ddpg_classic {ONCE}", (10,)),
    ],
    "waiting": [
        Case("ppo-cartpole", f"algo=ppo {CARTPOLE}", (1, 16), 475),
        Case("a3c-cartpole", f"algo=a3c {CARTPOLE}", (1, 16), 475),
        Case("sac-pendulum", f"algo=sac {PENDULUM} {sleeping(0.1)}", (1, 16), -200),
    ],
}


def planned(part: str) -> Iterator[tuple[str, Case, int, int]]:
    """The columns take turns, so that a drift in the machine's speed falls on all alike."""
    for seed in SEEDS:
        for case in PARTS[part]:
            for column in case.columns:
                yield f"{part}/{case.name}-{column}-seed{seed}", case, column, seed


def reached(run: Run, goal: float) -> dict[str, float] | None:
    rows = (row for row in read_rows(run.metrics_file) if row.get("eval/return") is not None)
    row = next((row for row in rows if row["eval/return"] >= goal), None)
    return row and {key: row[key] for key in ("env_steps", "seconds")}


def train(run: Run, case: Case, column: int, seed: int) -> None:
    if run.state == "finished" or (case.goal and run.exists() and reached(run, case.goal)):
        return
    words = [
        *case.overrides.split(),
        f"cluster.workers={column}",
        f"seed={seed}",
        "wandb.mode=disabled",
    ]
    command = [sys.executable, "-m", "rl_suite", *words, f"run_dir={run.path}"]
    path = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (HERE.parent, HERE)))}
    with subprocess.Popen(command, env=path, stdout=subprocess.DEVNULL) as launcher:
        while launcher.poll() is None and not (case.goal and reached(run, case.goal)):
            time.sleep(1)
        launcher.terminate()
    if run.state not in ("finished", "interrupted"):
        raise SystemExit(f"{run} failed: {run.error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--only", default="*", help="a pattern for the names of runs")
    parser.add_argument("--runs", type=Path, default=Path("outputs/scaling"))
    parser.add_argument("--results", type=Path, default=RESULTS / "scaling")
    options = parser.parse_args()
    for part in options.parts:
        for name, case, column, seed in planned(part):
            path, run = options.results / f"{name}.json", Run(options.runs / name)
            if fnmatch.fnmatch(name, options.only) and not path.exists():
                train(run, case, column, seed)
                goal = {"goal": case.goal, "reached": reached(run, case.goal)} if case.goal else {}
                write_record(run, path, replay=part != "large", **goal)
                print(name, goal or run.score, flush=True)


if __name__ == "__main__":
    main()
