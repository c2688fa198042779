"""Kills and freezes the processes of real runs at random, and times each recovery.

python benchmarks/faults.py [--faults 100] [--seed 0]

It fails if a run hangs, fails, leaves a process behind or cannot be read, if a restart loses more
than one checkpoint interval, or if CartPole is not solved. A recovery lasts from the signal until
the replacement has done its first piece of work.
"""

import argparse
import contextlib
import json
import math
import random
import signal
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import psutil

from rl_suite.runs import checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json
from rl_suite.runs.metrics import read_rows

WORKLOADS = {
    "A3C": "env=cartpole",
    "DDPG": "env=pendulum algo=ddpg algo.warmup_steps=100 network.hidden=[64,64]",
    "TD-Leaf": "env=chess algo=td_leaf eval.at_start=false",
    "SPIRAL": "env=paint_shapes algo=spiral env.size=32 env.grid=16 algo.batch_size=4",
}
CHECKPOINT_SECONDS = 1
COMMON = (
    f"checkpoint.every_seconds={CHECKPOINT_SECONDS} cluster.workers=2 cluster.ps=2 "
    "eval.every_steps=null eval.episodes=10 wandb.mode=disabled"
)
FAULTS_PER_RUN = 13
"""Ten deaths of one process within five minutes fail a run, as they should."""

DEADLINE_SECONDS = 90
AT_WORK = "The first piece of work is done."


def wait_for(condition: Callable[[], object], what: str, pause: float = 0.05) -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"Hung, waiting for {what}.")
        time.sleep(pause)


class Victim:
    """One run, with its launcher."""

    def __init__(self, folder: Path, overrides: str) -> None:
        self.run, self.family = Run(folder), set[psutil.Process]()
        self.launch(*overrides.split(), *COMMON.split(), "total_steps=1e12")
        self.recover(self.trainers, lambda: None)

    def launch(self, *overrides: str) -> None:
        command = [sys.executable, "-m", "rl_suite", f"run_dir={self.run.path}", *overrides]
        with self.run.path.with_suffix(".log").open("a") as log:
            self.launcher = psutil.Popen(command, stdout=log, stderr=log)

    def pids(self) -> dict[str, int]:
        return {
            f"{p['role']}-{p['index']}": p["pid"] for p in self.run.status().get("processes", [])
        }

    def trainers(self) -> list[str]:
        return [name for name in self.pids() if not name.startswith(("ps", "chief", "evaluator"))]

    def starts(self, name: str) -> int:
        log = self.run.logs / f"{name}.log"
        return log.read_text().count(AT_WORK) if log.exists() else 0

    def recover(self, names: Callable[[], list[str]], fault: Callable[[], None]) -> float:
        """The seconds from the fault until all the named trainers work again."""
        before, began = {name: self.starts(name) for name in names()}, time.monotonic()
        fault()
        wait_for(
            lambda: names() and all(self.starts(n) > before.get(n, 0) for n in names()), "trainers"
        )
        return time.monotonic() - began

    def strike(self, name: str, number: int) -> float:
        self.family |= set(self.launcher.children(recursive=True))
        chief = self.pids()["chief-0"]
        others = {"launcher": self.launcher.pid, "forkserver": psutil.Process(chief).ppid()}
        process = psutil.Process((self.pids() | others)[name])

        def fault() -> None:
            process.send_signal(number)
            if name == "launcher":
                self.launcher.wait()
                self.require_no_orphan()
                self.launch()

        if name not in ("chief-0", "evaluator-0"):
            return self.recover(
                (lambda: [name]) if name in self.trainers() else self.trainers, fault
            )
        began = time.monotonic()
        fault()
        wait_for(lambda: self.pids()[name] != process.pid, name)
        if name == "chief-0":
            stale = read_json(self.run.progress_file)
            wait_for(lambda: read_json(self.run.progress_file) != stale, "the clock")
        return time.monotonic() - began

    def await_checkpoint(self) -> None:
        wait_for(lambda: any(self.run.checkpoints.glob(".step-*")), "a checkpoint", pause=0.0002)

    def require_no_orphan(self) -> None:
        def alive() -> list[psutil.Process]:
            found = []
            for process in self.family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
            return found

        deadline = time.monotonic() + 10
        while orphans := alive():
            if time.monotonic() > deadline:
                raise SystemExit(f"Left behind: {orphans}")
            time.sleep(0.05)

    def finish(self, more_steps: int) -> tuple[float, float]:
        """Stops it, and resumes it to an end. Returns its score and the most seconds ever lost."""
        self.family |= set(self.launcher.children(recursive=True))
        self.launcher.terminate()
        stopped = self.launcher.wait(15)
        self.require_no_orphan()
        self.launch(f"total_steps={self.run.env_steps + more_steps}")
        if (stopped, self.launcher.wait(DEADLINE_SECONDS)) != (128 + signal.SIGTERM, 0):
            raise SystemExit(self.run.path.with_suffix(".log").read_text())
        for path in checkpoints.Checkpoints(self.run).files().values():
            checkpoints.read(path)
        episodes = sum("worker" in row for row in read_rows(self.run.metrics_file))
        if episodes > self.run.status()["episodes"]:
            raise SystemExit(f"{self.run} counts episodes twice.")
        lost = furthest = 0.0
        for line in self.run.metrics_file.read_text().splitlines():
            with contextlib.suppress(ValueError):  # torn by a kill
                row = json.loads(line)
                if row.get("event") == "rollback":
                    lost = max(lost, furthest - row["seconds"])
                furthest = row["seconds"]
        return self.run.score, lost


def torment(
    victim: Victim, count: int, rng: random.Random, times: dict[tuple[str, str], list[float]]
) -> int:
    """Returns how many of the faults came while a checkpoint was being written."""
    in_checkpoint = 0
    for _ in range(count):
        time.sleep(rng.uniform(0, 1.5))
        names = [*victim.pids(), *victim.trainers(), rng.choice(["forkserver", "launcher"])]
        name = rng.choice(names)
        freezes = name != "launcher" and rng.random() < 0.4
        if rng.random() < 0.3:
            victim.await_checkpoint()
            in_checkpoint += 1
        seconds = victim.strike(name, signal.SIGSTOP if freezes else signal.SIGKILL)
        times[name.partition("-")[0], "frozen" if freezes else "killed"].append(seconds)
        print(f"  {name} {'frozen' if freezes else 'killed'}: {seconds:.1f} s", file=sys.stderr)
    return in_checkpoint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, times, in_checkpoint = random.Random(options.seed), defaultdict(list), 0
    for algorithm, overrides in WORKLOADS.items():
        left = math.ceil(options.faults / len(WORKLOADS))
        while count := min(left, FAULTS_PER_RUN):
            with tempfile.TemporaryDirectory() as folder:
                victim = Victim(Path(folder, "run"), f"{overrides} seed={rng.randrange(1000)}")
                try:
                    in_checkpoint += torment(victim, count, rng, times)
                    score, lost = victim.finish(100_000 if algorithm == "A3C" else 100)
                except BaseException:
                    print(victim.run.path.with_suffix(".log").read_text(), file=sys.stderr)
                    raise
                finally:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        victim.launcher.kill()
            print(f"{algorithm}: {count} faults, score {score:.2f}, at most {lost:.1f} s lost")
            if lost > 2 * CHECKPOINT_SECONDS or (algorithm == "A3C" and score < 475):
                raise SystemExit("It lost too much, or did not solve CartPole.")
            left -= count

    print(f"\n{sum(map(len, times.values()))} faults, {in_checkpoint} during a checkpoint\n")
    print("| Process | Fault | Count | Median, s | Longest, s |\n|---|---|---|---|---|")
    for (role, fault), each in sorted(times.items()):
        print(f"| {role} | {fault} | {len(each)} | {median(each):.1f} | {max(each):.1f} |")


if __name__ == "__main__":
    main()
