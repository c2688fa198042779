"""What a job costs beyond its training: the first of a process, and those that follow it.

python benchmarks/starts.py [PART ...] [--checkout FOLDER]

It prints a table. Use an idle machine. `--checkout` measures another version of the suite.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

from tabulate import tabulate

from rl_suite.runs.directory import Run

JOB = ["env=cartpole", "algo=ppo", "total_steps=2e4", "wandb.mode=offline"]
SEEDS = "seed=1,2,3,4"
SCRIPT = """
import sys, rl_suite
for seed in range(4):
    rl_suite.train(sys.argv[1:], seed=seed, run_dir=f"runs/{seed}")
"""
POPULATION = [
    *("-m", "hydra/sweeper=pbt", "env=cartpole", "algo=ppo", "total_steps=1e5"),
    *("algo.lr=tag(log,interval(1e-6,1e-2))", "wandb.mode=offline", "hydra.sweep.dir=runs"),
]
SUITE = ("-m", "rl_suite")

Rows = Iterator[tuple[str, str]]


def lines_of(*words: str) -> list[tuple[float, str]]:
    """What Python prints, each line with the seconds since the command."""
    began = time.monotonic()
    with subprocess.Popen([sys.executable, "-u", *words], stdout=subprocess.PIPE, text=True) as run:
        lines = [(time.monotonic() - began, line) for line in run.stdout or ()]
    if run.returncode:
        raise SystemExit("".join(line for _, line in lines))
    return [*lines, (time.monotonic() - began, "")]


def overheads(name: str, *words: str) -> Rows:
    ends = [seconds for seconds, line in lines_of(*words) if line.startswith("Run: ")]
    runs = sorted(path.parent for path in Path("runs").glob("*/status.json"))
    spans = zip(pairwise([0.0, *ends]), runs, strict=True)
    first, *rest = (end - start - Run(run).status()["seconds"] for (start, end), run in spans)
    yield f"{name}: the first job, beyond its training", f"{first:.1f} s"
    yield f"{name}: a further job", f"{median(rest):.1f} s, or {median(rest) / first:.2f} of that"


def first_step() -> Rows:
    times = []
    for number in range(3):
        run, began = Run(f"run-{number}"), time.monotonic()
        words = [sys.executable, *SUITE, *JOB, "total_steps=1e9", f"run_dir={run.path}"]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as launcher:
            while not (run.exists() and _has_stepped(run)) and launcher.poll() is None:
                time.sleep(0.02)
            times.append(time.monotonic() - began)
            launcher.terminate()
    yield "From the command to the first step", f"{median(times):.1f} s"


def _has_stepped(run: Run) -> bool:
    text = run.progress_file.read_text() if run.progress_file.exists() else ""
    return "env_steps" in text and '"env_steps": 0,' not in text


def population() -> Rows:
    lines = lines_of(*SUITE, *POPULATION)
    score = next(line for _, line in lines if "winner" in line).partition("scores ")[2].split()[0]
    yield "The population of 40 jobs", f"{lines[-1][0]:.0f} s, for a score of {score}"


PARTS = {
    "first": first_step,
    "sweep": lambda: overheads("A sweep", *SUITE, "-m", *JOB, SEEDS, "hydra.sweep.dir=runs"),
    "script": lambda: overheads("A script", "-c", SCRIPT, *JOB),
    "single": lambda: overheads(
        "A sweep with `cluster=single`",
        *(*SUITE, "-m", *JOB, SEEDS, "cluster=single", "hydra.sweep.dir=runs"),
    ),
    "population": population,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[1])
    options, rows = parser.parse_args(), list[tuple[str, str]]()
    os.environ["PYTHONPATH"] = str(options.checkout.resolve())
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            rows += PARTS[part]()
    print(tabulate(rows, ["PPO on CartPole", "Time"], "github"))


if __name__ == "__main__":
    main()
