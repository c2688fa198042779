"""Trains every baseline of `cases.py` that has no record yet, and records it.

python benchmarks/matrix.py [--only 'pong-*'] [--list] [--sbatch='--partition=cpu']

After any interruption, the same command resumes the runs that were under way. To repeat a run
after a change of the defaults, delete its run directory as well as its record.
"""

import argparse
import fnmatch
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import CASES, Case
from record import write_record

from rl_suite.report.baselines import FOLDER
from rl_suite.runs.directory import Run
from rl_suite.runtime.host.resources import usable_cores

RESOURCES = ("--mem=8G", "--time=2:00:00", "--requeue", "--open-mode=append")


def train(case: Case, seed: int, runs: Path, results: Path) -> bool:
    """Whether the run finished. Its output goes to a log beside it."""
    name = case.name(seed)
    command = [sys.executable, "-m", "rl_suite", *case.words(seed), f"run_dir={runs / name}"]
    with (runs / f"{name}.log").open("a") as log:
        if status := subprocess.run(command, stdout=log, stderr=log).returncode:
            print(f"{name} ended with status {status}: see {log.name}", file=sys.stderr)
            return False
    if (run := Run(runs / name)).score is None:
        print(f"{name} has no finite score.", file=sys.stderr)
        return False
    write_record(run, results / f"{name}.json", replay=False, method=case.method)
    print(f"{name}: {run.score:,.2f}", flush=True)
    return True


def submit(case: Case, seed: int, runs: Path, results: Path, options: list[str]) -> None:
    """As a job that runs this script for that one run, unless such a job is in the queue."""
    name = case.name(seed)
    queue = ["squeue", "--me", "--noheader", f"--name={name}"]
    if subprocess.run(queue, check=True, stdout=subprocess.PIPE).stdout.strip():
        return
    script = Path(__file__).with_name("matrix.py" if case in CASES else "control.py")
    own = [sys.executable, str(script), f"--only={name}", f"--runs={runs}", f"--results={results}"]
    job = [f"--job-name={name}", f"--cpus-per-task={case.cores}", *RESOURCES]
    output = f"--output={str(runs).replace('%', '%%')}/{name}.out"
    subprocess.run(["sbatch", *job, output, *options, f"--wrap={shlex.join(own)}"], check=True)


def main(
    arguments: list[str] | None = None, cases: list[Case] | None = None, folder: Path = FOLDER
) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", default="*", metavar="PATTERN", help="of the names of runs")
    add("--list", action="store_true", help="only print the commands that are still to run")
    add("--sbatch", nargs="?", const="", metavar="OPTIONS", help="submit a SLURM job for each run")
    add("--runs", type=Path, default=Path("outputs", folder.name), help="for the run directories")
    add("--results", type=Path, default=folder, help="for the records")
    options = parser.parse_args(arguments)
    runs, results = options.runs.absolute(), options.results.absolute()
    named = {case.name(seed): (case, seed) for case in cases or CASES for seed in case.seeds}
    if not (chosen := fnmatch.filter(named, options.only)):
        parser.error(f"No run is named like {options.only}. One is {next(iter(named))}.")
    missing = [named[name] for name in chosen if not (results / f"{name}.json").exists()]
    print(f"{len(missing)} of {len(chosen)} runs have no record yet.", flush=True)
    if options.list:
        for case, seed in missing:
            print(f"{case.name(seed)}: python -m rl_suite {shlex.join(case.words(seed))}")
        return 0

    runs.mkdir(parents=True, exist_ok=True)
    if options.sbatch is not None:
        for case, seed in missing:
            submit(case, seed, runs, results, shlex.split(options.sbatch))
        return 0
    finished = []
    # A cluster takes the whole machine, so only the runs of one process go side by side.
    for cores, at_once in {1: usable_cores(), 2: 1}.items():
        pool = ThreadPoolExecutor(at_once)
        try:
            own = [(case, seed) for case, seed in missing if case.cores == cores]
            finished += pool.map(lambda each: train(*each, runs, results), own)
        except KeyboardInterrupt:  # the terminal has sent it to the runs too
            print("Stopping. The same command resumes the runs.", file=sys.stderr)
            return 128 + signal.SIGINT
        finally:
            pool.shutdown(cancel_futures=True)
    return int(not all(finished))


if __name__ == "__main__":
    sys.exit(main())
