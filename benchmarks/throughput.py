"""Steps per second beside Stable-Baselines3, interleaved on the same cores. Use an idle machine.

python benchmarks/throughput.py a3c ddpg default
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
import venv
from collections import defaultdict
from pathlib import Path
from statistics import median

import psutil

from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import read_rows

HERE = Path(__file__).parent
PEER_PACKAGES = ["stable-baselines3~=2.9", "ale-py", "opencv-python-headless", "gymnasium[mujoco]"]
WARMUP_SECONDS = 5

OURS = {
    "a3c": {"rl_suite": "env=mspacman env.sticky=0 network=nature algo.unroll=5"},
    "ddpg": {
        "rl_suite": "env=reacher experiment=ddpg_classic",
        "rl_suite, exchange_every=1": "env=reacher experiment=ddpg_classic algo.exchange_every=1",
    },
    "default": {"rl_suite": ""},
}
PEER_SETUPS = {"a3c": ["subprocess", "in-process"], "ddpg": ["all-threads", "one-thread"]}


def run_ours(overrides: str, seconds: float) -> dict[str, float]:
    """The steady rate, the time from the command to the first step, and the peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        run = Run(folder)
        fixed = [f"max_seconds={WARMUP_SECONDS + seconds}", f"run_dir={run.path}"]
        fixed += ["wandb.mode=offline", "eval.every_steps=null", "eval.episodes=1"]
        command = [sys.executable, "-m", "rl_suite", *overrides.split(), *fixed]
        started, first_step, memory = time.monotonic(), 0.0, 0
        launcher = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while launcher.poll() is None:
            if not first_step and run.env_steps:
                first_step = time.monotonic() - started
            if first_step:
                memory = max(memory, _summed_pss(launcher))
            time.sleep(4 if first_step else 0.1)  # reading PSS is slow
        if launcher.returncode:
            raise SystemExit(f"{' '.join(command)} exited with status {launcher.returncode}.")
        rows = [row for row in read_rows(run.metrics_file) if "system/steps_per_second" in row]
    first, *_, last = (row for row in rows if row["seconds"] >= WARMUP_SECONDS)
    return {
        "steps/s": (last["env_steps"] - first["env_steps"]) / (last["seconds"] - first["seconds"]),
        "first step, s": first_step,
        "PSS, MB": memory / 1e6,
    }


def run_peer(python: Path, work: str, setup: str, seconds: float) -> dict[str, float]:
    command = [python, HERE / "sb3_peer.py", work, setup, str(WARMUP_SECONDS), str(seconds)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return {"steps/s": float(done.stdout.split()[-1])}


def install_peer() -> Path:
    folder = HERE / ".peers" / "sb3"
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)
    return python


def _summed_pss(launcher: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in (launcher, *launcher.children(recursive=True)):
            total += process.memory_full_info().pss
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", choices=OURS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=20, help="timed, after a warm-up")
    parser.add_argument("--peer-python", type=Path, help="has Stable-Baselines3 already")
    options = parser.parse_args()
    peer = options.peer_python
    if peer is None and PEER_SETUPS.keys() & options.work:
        peer = install_peer()

    for work in options.work:
        results = defaultdict(list)
        for _ in range(options.rounds):
            for name, overrides in OURS[work].items():
                results[name].append(run_ours(overrides, options.seconds))
            for setup in PEER_SETUPS.get(work, []):
                results[f"SB3, {setup}"].append(run_peer(peer, work, setup, options.seconds))

        print(f"{work}: median (least to most) of {options.rounds}")
        for name, rounds in results.items():
            columns = ((key, [one[key] for one in rounds]) for key in rounds[0])
            cells = (f"{k} {median(v):,.1f} ({min(v):,.1f} to {max(v):,.1f})" for k, v in columns)
            print(f"  {name:<28}{'; '.join(cells)}")
        rates = {name: median(one["steps/s"] for one in rounds) for name, rounds in results.items()}
        if peers := [rate for name, rate in rates.items() if name.startswith("SB3")]:
            print(f"  {rates['rl_suite'] / max(peers):.2f} times the peer's faster set-up")


if __name__ == "__main__":
    main()
