"""The memory of each process over a long run.

python benchmarks/memory.py --minutes 30 env=cartpole

Figures are resident megabytes, which unlike PSS do not move when another program starts.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time

import psutil

from rl_suite.runs.directory import Run

SAMPLES = 6


def resident(run: Run, launcher: psutil.Popen) -> dict[str, float]:
    roles = {p["pid"]: f"{p['role']}-{p['index']}" for p in run.status()["processes"]}
    found: dict[str, float] = {}
    for process in (launcher, *launcher.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            helper = (
                "W&B" if "wandb" in " ".join(process.cmdline()[:4]) else "launcher and fork server"
            )
            name = roles.get(process.pid, helper)
            found[name] = found.get(name, 0) + process.memory_info().rss / 1e6
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    seconds, samples = 60 * options.minutes, {}
    with tempfile.TemporaryDirectory() as folder:
        run = Run(folder)
        fixed = [f"max_seconds={seconds + 10}", f"run_dir={run.path}", "wandb.mode=offline"]
        command = [sys.executable, "-m", "rl_suite", *fixed, *options.overrides]
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as launcher:
            for due in (seconds * (index + 1) / SAMPLES for index in range(SAMPLES)):
                while run.status().get("seconds", 0) < due:
                    if launcher.poll() is not None:
                        raise SystemExit(f"The run ended early: {run.error}")
                    time.sleep(1)
                samples[f"{due / 60:g} min"] = resident(run, launcher)
        print(f"{run.state}: {run.env_steps:,} steps, {run.status()['restarts']} restarts\n")
    print(f"| Process | {' | '.join(samples)} |\n|{'---|' * (SAMPLES + 1)}")
    for name in sorted(next(iter(samples.values()))):
        print(f"| {name} | {' | '.join(f'{each.get(name, 0):.0f}' for each in samples.values())} |")


if __name__ == "__main__":
    main()
