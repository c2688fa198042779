"""Kills and freezes the processes of real runs at random, and checks what each rollback loses.

python benchmarks/faults.py [--faults 300] [--at-once 5] [--only SAC PPO] [--seed 0]

Faults come in volleys of up to --at-once, so they also hit a run that is still recovering. Each
process that status.json lists gets its share, as do the fork server and the launcher.

It fails if a run hangs, fails, leaves a process behind or cannot be read, if a rollback loses more
than one checkpoint interval, or if A3C does not solve CartPole. Losses are timed by the run's
clock, which stands still while there is no chief: tests/cluster/test_faults.py counts the steps of
that time. A recovery lasts from a lone fault until every trainer has done a piece of work.
"""

import argparse
import contextlib
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import psutil

from rl_suite.runs import checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json
from rl_suite.runs.metrics import read_rows

OFF_POLICY = "env=pendulum algo.warmup_steps=100 network.hidden=[64,64]"
WORKLOADS = {
    "A3C": "env=cartpole",
    "PPO": "env=cartpole algo=ppo",
    "SAC": f"algo=sac {OFF_POLICY}",
    "DDPG": f"algo=ddpg {OFF_POLICY}",
    "TD-Leaf": "env=chess algo=td_leaf eval.at_start=false eval.episodes=2",
    "SPIRAL": "env=paint_shapes algo=spiral env.size=32 env.grid=16 algo.batch_size=4",
}
CHECKPOINT_SECONDS = 2
COMMON = (
    f"checkpoint.every_seconds={CHECKPOINT_SECONDS} cluster.workers=2 cluster.ps=2 "
    "eval.every_steps=null eval.episodes=10 wandb.mode=disabled total_steps=1e12"
)
ROUNDS_PER_LAUNCHER = 4
"""Of one fault for each process. Ten deaths of one process fail a run, as they should."""

DEADLINE_SECONDS = 90
AT_WORK = "The first piece of work is done."


def is_running(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Losses(threading.Thread):
    """Watches a run's counts, and notes the seconds of work that each rollback takes back."""

    def __init__(self, run: Run) -> None:
        super().__init__(daemon=True)
        self._run, self.done, self.seconds = run, threading.Event(), list[float]()
        self.start()

    def run(self) -> None:
        seen = [(0, 0.0)]
        while not self.done.wait(0.05):
            if not (progress := read_json(self._run.progress_file)):
                continue
            steps, seconds = now = progress["env_steps"], progress["seconds"]
            if steps < seen[-1][0]:
                kept = [each for each in seen if each[0] <= steps]
                self.seconds.append(seen[-1][1] - max(seconds, kept[-1][1]))
                seen = kept
            seen.append(now)


class Victim:
    """One run, with its launcher."""

    def __init__(self, folder: Path, overrides: str) -> None:
        self.run, self.log = Run(folder), folder.with_suffix(".log")
        self.family, self.struck = set[psutil.Process](), set[psutil.Process]()
        self.launch(*COMMON.split(), *overrides.split())
        self.losses = Losses(self.run)

    def launch(self, *overrides: str) -> None:
        command = [sys.executable, "-m", "rl_suite", f"run_dir={self.run.path}", *overrides]
        with self.log.open("a") as log:
            self.launcher = psutil.Popen(command, stdout=log, stderr=log)

    def wait_for(self, condition: Callable[[], object], what: str, pause: float = 0.1) -> None:
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not condition():
            if time.monotonic() > deadline or self.launcher.poll() is not None:
                raise SystemExit(f"The run hung or ended, waiting for {what}.")
            time.sleep(pause)

    def processes(self) -> dict[str, psutil.Process | None]:
        """By name. None for one that is dead or has had its fault."""
        family = {each.pid: each for each in self.launcher.children(recursive=True)}
        self.family |= set(family.values())
        listed = self.run.status().get("processes", [])
        found = {f"{p['role']}-{p['index']}": family.get(p["pid"]) for p in listed}
        with contextlib.suppress(psutil.NoSuchProcess):
            found["forkserver"] = None
            found["forkserver"] = (chief := found.get("chief-0")) and chief.parent()
        return {
            name: each if each and each not in self.struck and is_running(each) else None
            for name, each in (found | {"launcher": self.launcher}).items()
        }

    def recover(self) -> None:
        def is_at_work(name: str, process: psutil.Process | None) -> bool:
            if not process or name.startswith(("ps", "chief", "evaluator", "fork", "launcher")):
                return bool(process)
            log = self.run.logs / f"{name}.log"
            text = log.read_text() if log.exists() else ""
            return AT_WORK in text.partition(f"started as process {process.pid}.")[2]

        self.wait_for(lambda: all(is_at_work(*each) for each in self.processes().items()), "work")
        stale = read_json(self.run.progress_file)
        self.wait_for(lambda: read_json(self.run.progress_file) != stale, "the clock")

    def strike(self, name: str, number: int, in_checkpoint: bool) -> None:
        """If the process is being replaced, the fault is its replacement's."""

        def send() -> bool:
            if not (process := self.processes().get(name)):
                return False
            if in_checkpoint:
                self.wait_for(lambda: any(self.run.checkpoints.glob(".step-*")), "a save", 0.0002)
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)
                self.struck.add(process)
            return process in self.struck

        self.wait_for(send, name)
        if name == "launcher":
            self.launcher.wait()
            self.require_no_orphan()
            self.launch()

    def require_no_orphan(self) -> None:
        deadline = time.monotonic() + 10
        while orphans := list(filter(is_running, self.family)):
            if time.monotonic() > deadline:
                raise SystemExit(f"Left behind: {orphans}")
            time.sleep(0.05)

    def finish(self, more_steps: int) -> float | None:
        """Stops it, and resumes it to an end. Returns its score."""
        self.processes()
        self.launcher.terminate()
        stopped = self.launcher.wait(15)
        self.require_no_orphan()
        self.launch(f"total_steps={self.run.env_steps + more_steps}")
        if (stopped, self.launcher.wait(DEADLINE_SECONDS)) != (128 + signal.SIGTERM, 0):
            raise SystemExit("It did not stop and resume in good order.")
        for path in checkpoints.Checkpoints(self.run).files().values():
            checkpoints.read(path)
        episodes = sum("episode/return" in row for row in read_rows(self.run.metrics_file))
        if episodes > self.run.status()["episodes"]:
            raise SystemExit(f"{self.run} counts episodes twice.")
        return self.run.score

    def close(self) -> None:
        self.losses.done.set()
        for process in (self.launcher, *self.struck):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def targets(names: list[str], rng: random.Random) -> Iterator[str]:
    """Shuffled rounds, so that no process is spared. The two that are slow to replace are rarer."""
    roles = [name for name in names if name not in ("forkserver", "launcher")]
    while True:
        deck = [*roles * ROUNDS_PER_LAUNCHER, "forkserver"]
        rng.shuffle(deck)
        yield from (*deck, "launcher")


class Tally:
    def __init__(self) -> None:
        self.faults: Counter[tuple[str, str]] = Counter()
        self.recoveries: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.in_checkpoint = 0

    def show(self) -> None:
        print(f"\n{self.faults.total()} faults, {self.in_checkpoint} during a checkpoint\n")
        print("| Process | Fault | Count | Alone | Median, s | Longest, s |\n" + "|---" * 6 + "|")
        for (role, fault), count in sorted(self.faults.items()):
            each = self.recoveries[role, fault]
            times = f"{median(each):.1f} | {max(each):.1f}" if each else " | "
            print(f"| {role} | {fault} | {count} | {len(each)} | {times} |")


def torment(victim: Victim, count: int, at_once: int, rng: random.Random, tally: Tally) -> None:
    victim.recover()
    names = targets(list(victim.processes()), rng)
    while size := min(count, rng.randint(1, at_once)):
        count -= size
        volley, began = [], 0.0
        for index in range(size):
            name = next(names)
            in_checkpoint = not index and rng.random() < 0.4
            if not in_checkpoint:  # the first comes anywhere in an interval
                time.sleep(rng.uniform(0, 0.5 if index else CHECKPOINT_SECONDS))
            freezes = name != "launcher" and rng.random() < 0.4
            victim.strike(name, signal.SIGSTOP if freezes else signal.SIGKILL, in_checkpoint)
            began = began or time.monotonic()
            volley.append((name.partition("-")[0], "frozen" if freezes else "killed"))
            tally.in_checkpoint += in_checkpoint
        victim.recover()
        seconds = time.monotonic() - began
        tally.faults.update(volley)
        if size == 1:
            tally.recoveries[volley[0]].append(seconds)
        print(f"  {', '.join(map(' '.join, volley))}: {seconds:.1f} s", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--at-once", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, tally, failures = random.Random(options.seed), Tally(), []
    for index, algorithm in enumerate(options.only):
        count = len(range(index, options.faults, len(options.only)))
        with tempfile.TemporaryDirectory() as folder:
            overrides = f"{WORKLOADS[algorithm]} seed={rng.randrange(1000)}"
            with contextlib.closing(Victim(Path(folder, "run"), overrides)) as victim:
                try:
                    torment(victim, count, options.at_once, rng, tally)
                    score = victim.finish(100_000 if algorithm == "A3C" else 100)
                except (SystemExit, psutil.Error) as error:  # the other runs can still be tried
                    print(victim.log.read_text(), error, file=sys.stderr)
                    failures.append(f"{algorithm}: {error}")
                    continue
        lost = max(victim.losses.seconds, default=0)
        print(
            f"{algorithm}: {count} faults, score {score}, {len(victim.losses.seconds)} rollbacks "
            f"that lost at most {lost:.2f} s of an interval of {CHECKPOINT_SECONDS} s",
            flush=True,
        )
        if lost > CHECKPOINT_SECONDS:
            failures.append(f"{algorithm} lost more than one interval.")
        if algorithm == "A3C" and (score or 0) < 475:
            failures.append("A3C did not solve CartPole.")
    tally.show()
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
