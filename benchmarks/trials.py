"""Runs rl_suite or a peer for a while, and measures it from outside."""

import contextlib
import math
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean, linear_regression
from typing import NamedTuple

import psutil
from peers.install import python_of

from rl_suite.runs.directory import Run
from rl_suite.runs.merging import weight
from rl_suite.runs.metrics import Row, Tail, read_rows
from rl_suite.runs.progress import Progress

WARMUP_SECONDS = 4
PATIENCE_SECONDS = 120
PHASES = ("environment", "acting", "gradient", "exchange")
REST = "logging and supervision"
ONLY_LOOPBACK = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


class Contender(NamedTuple):
    library: str
    setup: str
    command: Callable[[int, Path], list[str]]
    """From a seed and a folder, in which it is to write `metrics.jsonl`."""


def ours(overrides: str, setup: str = "", cores: str | None = None) -> Contender:
    def command(seed: int, folder: Path) -> list[str]:
        fixed = [f"seed={seed}", f"run_dir={folder}", "wandb.mode=offline", "eval.every_steps=null"]
        pinned = ["taskset", "--cpu-list", cores] if cores else []
        return [*pinned, sys.executable, "-m", "rl_suite", *overrides.split(), *fixed]

    return Contender("rl_suite", setup, command)


def peer(library: str, work: str, setup: str) -> Contender:
    name = "sb3" if library == "Stable-Baselines3" else library.lower().replace(" ", "_")
    script = Path(__file__).with_name("peers") / f"with_{name}.py"

    def command(seed: int, folder: Path) -> list[str]:
        words = [str(word) for word in (python_of(name), script, work, setup, seed, folder)]
        return [*ONLY_LOOPBACK, *words] if name == "rllib" else words

    return Contender(library, setup, command)


class Trial:
    """One run. Leaving the context stops it, with whatever it started."""

    def __init__(self, contender: Contender, seed: int, keep: Path | None = None) -> None:
        self._cleanup = contextlib.ExitStack()
        scratch = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.run, self._log = Run(keep or scratch / "run"), scratch / "log"
        self.run.path.mkdir(parents=True)
        command = contender.command(seed, self.run.path)
        self._tail, self.began = Tail(self.run.metrics_file), time.monotonic()
        with self._log.open("w") as log:
            self._process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)

    def __enter__(self) -> "Trial":
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup, contextlib.suppress(psutil.NoSuchProcess):
            family = self.family()
            self._process.terminate()
            psutil.wait_procs([self._process], timeout=30)
            for process in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()

    def rows(self) -> Iterator[Row]:
        """As they are written, until the run ends by itself."""
        return (row for _ in self._ticks() for row in self._tail.read())

    def counts(self) -> Iterator[Row]:
        """`env_steps` and `seconds` just after the count has risen, as it does in jumps."""
        steps, live = 0, Progress(self.run)
        for _ in self._ticks():
            written = [row for row in self._tail.read() if "episode/return" not in row]
            progress = live.read()  # ours, and more frequent than its rows
            for count in [progress] if progress else written:
                if count["env_steps"] > steps:
                    steps = count["env_steps"]
                    yield count

    def _ticks(self) -> Iterator[None]:
        status = None
        while status is None:
            time.sleep(0.2)
            status = self._process.poll()
            yield
            if not self._tail.offset and time.monotonic() > self.began + PATIENCE_SECONDS:
                status = "no step"
        if status:
            raise SystemExit(f"A run failed ({status}):\n{self._log.read_text()[-3000:]}")

    def family(self) -> list[psutil.Process]:
        return [self._process, *self._process.children(recursive=True)]

    def memory(self) -> float:
        """Gigabytes of PSS. Reading them is slow."""
        return sum(process.memory_full_info().pss for process in self.family()) / 1e9

    def cpu_seconds(self) -> Counter[str]:
        """So far, by role. Processes with no role count under `REST`."""
        roles = {each["pid"]: each["role"] for each in self.run.status().get("processes", [])}
        used: Counter[str] = Counter()
        for process in self.family():
            used[roles.get(process.pid, REST)] += sum(process.cpu_times()[:2])
        return used


def throughput(contender: Contender, seed: int, seconds: float) -> dict[str, float]:
    """The steady rate, the time that starting loses, and the memory. For rl_suite, the split."""
    with Trial(contender, seed) as trial:
        counts = trial.counts()
        first = next(counts)
        start = time.monotonic() - trial.began - first["seconds"]
        memory = trial.memory()
        timed = [next(row for row in counts if row["seconds"] >= WARMUP_SECONDS)]
        before = trial.cpu_seconds()
        while timed[-1]["seconds"] - timed[0]["seconds"] < seconds:
            timed.append(next(counts))
        used, memory = trial.cpu_seconds() - before, max(memory, trial.memory())
        rows = [row for row in read_rows(trial.run.metrics_file) if row["seconds"] > WARMUP_SECONDS]
    line = linear_regression(*([row[key] for row in timed] for key in ("seconds", "env_steps")))
    figures = {
        "steps/s": line.slope,
        "start": start - line.intercept / line.slope,
        "memory": memory,
    }
    return figures | (_split(rows, used) if contender.library == "rl_suite" else {})


def _split(rows: list[Row], used: Counter[str]) -> dict[str, float]:
    """Percentages of the whole run's CPU time. The trainers say how theirs divides."""
    own = {phase: sum(row.get(f"system/cores/{phase}", 0) for row in rows) for phase in PHASES}
    trainers = sum(used[role] for role in used.keys() - {"ps", "chief", "evaluator", REST})
    spent = {phase: trainers * cores / sum(own.values()) for phase, cores in own.items()}
    spent["exchange"] += used["ps"]
    spent[REST] = used.total() - sum(spent.values())
    return {phase: 100 * part / used.total() for phase, part in spent.items()}


class Goal(NamedTuple):
    """A mean `score` over the latest training `episodes`, within `steps`."""

    score: float
    episodes: int
    steps: int


def time_to(
    goal: Goal, contender: Contender, seed: int, keep: Path | None, limit: float = math.inf
) -> dict[str, float]:
    """The seconds of training, those since the command, and the steps.

    They are infinite if the steps run out. After `limit` seconds it is `stopped at` a score.
    """
    latest: deque[float] = deque(maxlen=goal.episodes)
    with Trial(contender, seed, keep) as trial:
        for row in trial.rows():
            if row["env_steps"] > goal.steps:
                break
            if "episode/return" in row:
                latest.extend([row["episode/return"]] * min(weight(row), goal.episodes))
            is_there = len(latest) == goal.episodes and fmean(latest) >= goal.score
            if is_there or row["seconds"] > limit:
                times = {"seconds": row["seconds"], "whole": time.monotonic() - trial.began}
                short = {} if is_there else {"stopped at": fmean(latest or [math.nan])}
                return times | {"steps": row["env_steps"]} | short
    return dict.fromkeys(("seconds", "whole", "steps"), float("inf"))
