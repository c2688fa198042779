"""The runs and the table of docs/several-agents.md.

python benchmarks/agents.py [--only 'four-*'] [--tables] [--picture docs/images/spread.png]

simple_spread needs `pip install --no-deps mpe2`, which otherwise replaces pygame with pygame-ce.
"""

import argparse
import fnmatch
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from record import RESULTS, write_record

from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json

SPREAD = (
    "env.id=mpe2.simple_spread_v4 algo=ppo algo.gamma=0.9 algo.minibatch_size=256 "
    "total_steps=1e6 eval.episodes=200 eval.every_steps=250000"
)
FOUR = "env.id=pettingzoo.classic.connect_four_v3 eval.episodes=400 eval.every_steps=null"
LARGER = (
    "network.hidden=[128,128] network.vector_activation=relu algo.gamma=0.9 "
    "algo.entropy=0.1 algo.minibatch_size=256 algo.epochs=4"
)
CASES = {
    "spread-ppo": (SPREAD, (1,)),
    "four-ppo": (f"{FOUR} algo=ppo total_steps=2e5", (1, 2, 3)),
    "four-ppo-tuned": (f"{FOUR} algo=ppo {LARGER} total_steps=1e6", (1, 2, 3)),
    "four-dqn": (f"{FOUR} algo=dqn total_steps=1e5", (1,)),
}
COMMON = "env=pettingzoo cluster=single wandb.mode=disabled"


def untrained(moves: bool, episodes: int = 200) -> float:
    """The score in simple_spread of random actions, or of standing still."""
    from mpe2 import simple_spread_v4

    env, rng, total = simple_spread_v4.parallel_env(), np.random.default_rng(0), 0.0
    for seed in range(episodes):
        env.reset(seed=seed)
        while env.agents:
            rewards = env.step({agent: int(rng.integers(5)) * moves for agent in env.agents})[1]
            total += fmean(rewards.values())
    return total / episodes


def draw(path: Path, results: Path) -> None:
    """The recorded run of simple_spread, above what takes no learning."""
    record = read_json(results / "spread-ppo-seed1.json")
    figure = Figure((5, 3.3), layout="constrained")
    axes = figure.add_subplot(title="PPO on simple_spread", xlabel="agent steps", ylabel="score")
    for key, style in (("training", "C0-"), ("evaluations", "C0o")):
        steps, _, scores = zip(*record[key], strict=True)
        axes.plot(steps, scores, style, label=key)
    for name, moves, colour in (("standing still", False, "C1"), ("random", True, "C2")):
        score = untrained(moves)
        axes.axhline(score, color=colour, linestyle="--", label=f"{name}: {score:.1f}")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small", loc="center right")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", help="a pattern for the names of runs")
    parser.add_argument("--runs", type=Path, default=Path("outputs/agents"))
    parser.add_argument("--results", type=Path, default=RESULTS / "agents")
    parser.add_argument("--tables", action="store_true", help="only print what is recorded")
    parser.add_argument("--picture", type=Path, help="where to draw simple_spread's curve")
    options = parser.parse_args()
    for case, (words, seeds) in CASES.items():
        for seed in seeds:
            run = Run(options.runs / (name := f"{case}-seed{seed}"))
            path = options.results / f"{name}.json"
            if not (options.tables or path.exists()) and fnmatch.fnmatch(name, options.only):
                own = [*f"{COMMON} {words} seed={seed}".split(), f"run_dir={run.path}"]
                subprocess.run([sys.executable, "-m", "rl_suite", *own], check=True)
                write_record(run, path)
            if record := read_json(path):
                wins = fmean(score == 1 for score in record["final_episodes"])
                print(f"{name}: {record['score']:.2f}", f"{wins:.1%} won" * ("four" in case))
    if options.picture:
        draw(options.picture, options.results)


if __name__ == "__main__":
    main()
