"""How much faster a run with default settings is on more cores.

python benchmarks/cores.py [--only a3c-mspacman] [--cores 2 16 32]

Each measurement leaves a record under benchmarks/results/cores/. One that has its record is not
repeated. The machine must be otherwise idle.

Where it has too few cores, slowed ones stand in for them. The run is told that it has N, and a
control group holds each of its threads to an Nth of what the machine can spare. The speed is then
scaled back up. That needs root, and version 1 of the `cpu` controller.
"""

import argparse
import contextlib
import fnmatch
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from record import RESULTS, stamp, write_fields

from rl_suite.runs.directory import Run

HERE = Path(__file__).resolve().parent
CORES = (2, 16, 32)

SPARE = 0.8
"""The share of the real cores that slowed ones take. Starved, they would not all be equal."""

PERIOD_MICROSECONDS = 20_000


class Case(NamedTuple):
    title: str
    overrides: str
    cores: tuple[int, ...] = CORES
    after_steps: int = 20_000
    """By then it has compiled all its functions, and ended any warm-up."""


SLOW = "env.wrappers=[{_target_:sleepy.Busy,seconds:0.002}]"
CASES = {
    "a3c-mspacman": Case("A3C, Ms. Pac-Man", "env=mspacman algo=a3c"),
    "ppo-pong": Case("PPO, Pong", "env=pong algo=ppo"),
    "ppo-humanoid": Case("PPO, Humanoid", "env=humanoid algo=ppo"),
    "impala-pong": Case("IMPALA, Pong", "env=pong algo=impala"),
    "td_leaf-chess": Case("TD-Leaf, chess", "env=chess algo=td_leaf"),
    "spiral-mnist": Case("SPIRAL, MNIST", "env=paint_mnist algo=spiral", CORES[:2], 3000),
    "dqn-pong": Case("DQN, Pong", "env=pong algo=dqn", CORES[:2], 14_000),
    "sac-half_cheetah": Case("SAC, HalfCheetah", "env=half_cheetah algo=sac", CORES[:2], 7000),
    "a3c-seaquest": Case("A3C, Seaquest †", "env=atari env.game=seaquest algo=a3c", CORES[:2]),
    "ppo-walker2d": Case("PPO, Walker2d †", "env=walker2d algo=ppo", CORES[:2]),
    "ppo-slow": Case(
        "PPO, a simulator of 2 ms a step †",
        f"env=gym env.id=Pendulum-v1 algo=ppo {SLOW}",
        CORES[:2],
        4200,
    ),
}


@contextlib.contextmanager
def slowed_cores(count: int, speed: float) -> Iterator[Callable[[psutil.Process], None]]:
    """Gives a function that holds any new thread of a process and its children to `speed`."""
    rows = (line.split(":") for line in Path("/proc/self/cgroup").read_text().splitlines())
    own = next((path for _, kinds, path in rows if "cpu" in kinds.split(",")), None)
    if own is None or os.geteuid():
        raise SystemExit(f"{count} cores take that many, or root and version 1 of control groups.")
    groups = [Path(f"/sys/fs/cgroup/cpu{own}", f"rl_suite-cores-{os.getpid()}")]

    def make(group: Path, cores: float) -> None:
        group.mkdir()
        (group / "cpu.cfs_period_us").write_text(f"{PERIOD_MICROSECONDS}")
        (group / "cpu.cfs_quota_us").write_text(f"{cores * PERIOD_MICROSECONDS:.0f}")

    def hold(launcher: psutil.Process) -> None:
        for process in [launcher, *launcher.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
                for group in {groups[0] / str(each.id) for each in process.threads()} - {*groups}:
                    groups.append(group)
                    make(group, speed)
                    (group / "tasks").write_text(group.name)

    make(groups[0], count * speed)
    try:
        yield hold
    finally:
        for group in reversed(groups):
            while (group / "tasks").read_text():
                time.sleep(0.05)
            group.rmdir()


@contextlib.contextmanager
def training(overrides: str, cores: int, is_real: bool) -> Iterator[tuple[Run, psutil.Process]]:
    with tempfile.TemporaryDirectory() as folder:
        mask = sorted(os.sched_getaffinity(0))[:cores]
        Path(folder, "sitecustomize.py").write_text(
            f"import os; os.sched_setaffinity(0, {mask})"
            if is_real
            else f"import os; os.sched_getaffinity = lambda _: {{*range({cores})}}"
        )
        endless = f"total_steps=1e9 eval.every_steps=null wandb.mode=disabled run_dir={folder}/run"
        command = [sys.executable, "-m", "rl_suite", *overrides.split(), *endless.split()]
        path = {"PYTHONPATH": os.pathsep.join(map(str, (folder, HERE.parent, HERE)))}
        launcher = psutil.Popen(
            command, env=os.environ | path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            yield Run(f"{folder}/run"), launcher
        finally:
            for process in [launcher, *launcher.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            launcher.wait()


def cpu_by_role(run: Run) -> Counter[str]:
    seconds = Counter[str]()
    for each in run.status()["processes"]:
        seconds[each["role"]] += sum(psutil.Process(each["pid"]).cpu_times()[:2])
    return seconds


def measure(case: Case, cores: int, seconds: float, is_real: bool) -> dict[str, Any]:
    speed = 1 if is_real else SPARE * len(os.sched_getaffinity(0)) / cores
    limits = contextlib.nullcontext(lambda _: None) if is_real else slowed_cores(cores, speed)
    with limits as hold, training(case.overrides, cores, is_real) as (run, launcher):

        def watch(until: Callable[[], bool], is_held: bool = True) -> list[tuple[float, int]]:
            points = []
            while not until():
                if launcher.poll() is not None:
                    raise SystemExit(f"{case.overrides} ended early: {run.error}")
                points.append((time.monotonic(), run.env_steps))
                if is_held and len(points) % 4 == 1:
                    hold(launcher)
                time.sleep(0.5)
            return points

        watch(lambda: run.env_steps >= case.after_steps, is_held=False)
        began = time.monotonic() + seconds / 4
        watch(lambda: time.monotonic() > began)
        before = cpu_by_role(run)
        points = watch(lambda: time.monotonic() > began + seconds)
        busy, roles = (
            cpu_by_role(run) - before,
            Counter(p["role"] for p in run.status()["processes"]),
        )
    return {
        "overrides": case.overrides,
        "cores": cores,
        "stand_in": not is_real,
        "seconds": seconds,
        "steps_per_second": round(
            statistics.linear_regression(*zip(*points, strict=True))[0] / speed
        ),
        "processes": roles,
        "busy_cores": {role: round(used / seconds / speed, 1) for role, used in busy.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", help=f"a pattern for {', '.join(CASES)}")
    parser.add_argument("--cores", type=int, nargs="+", help="by default, those of the manual")
    parser.add_argument("--seconds", type=float, default=30, help="of each measurement")
    parser.add_argument("--results", type=Path, default=RESULTS / "cores")
    options = parser.parse_args()
    # A row is measured one way throughout, so that its figures compare.
    is_real = max(options.cores or CORES) <= len(os.sched_getaffinity(0)) > min(CORES)
    for name in fnmatch.filter(CASES, options.only):
        for cores in options.cores or CASES[name].cores:
            if not (path := options.results / f"{name}-{cores}.json").exists():
                found = measure(CASES[name], cores, options.seconds, is_real)
                write_fields(found | stamp(), path)
                print(name, cores, found["steps_per_second"], found["busy_cores"], flush=True)


if __name__ == "__main__":
    main()
