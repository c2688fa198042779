"""The runs of "With the defaults alone" in docs/results.md.

python benchmarks/defaults.py [--only 'ppo-Acrobot*']

Each run is one process, so its seed fixes its score. One that has its record is not repeated.
PointMaze needs `pip install gymnasium-robotics`.
"""

import argparse
import fnmatch
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from record import RESULTS

HERE = Path(__file__).parent
SCALES, SEEDS = (0.001, 1, 1000), (1, 2, 3)
HINDSIGHT, CURIOSITY = "algo.hindsight.enabled=true", "algo.curiosity.enabled=true"
BITS, MAZE = "goal_tasks:BitFlip-v0", "gymnasium_robotics:PointMaze_UMaze-v3"


class Case(NamedTuple):
    algo: str
    task: str
    steps: int
    scales: tuple[float, ...] = (1,)
    seeds: tuple[int, ...] = SEEDS
    words: str = ""
    failure: float | None = None
    """The score of an episode that misses its goal. The table then has the share of successes."""
    rule: str = ""
    """A function to compare with."""

    @property
    def title(self) -> str:
        aids = "-hindsight" * (HINDSIGHT in self.words) + "-curiosity" * (CURIOSITY in self.words)
        return self.task.rpartition(":")[2] + aids

    def score(self, record: dict) -> float:
        if self.failure is None:
            return record["score"]
        return fmean(score > self.failure for score in record["final_episodes"])

    def name(self, scale: float, seed: int) -> str:
        return f"{self.algo}-{self.title}-x{scale:g}-seed{seed}"


CASES = [
    Case("ppo", "Acrobot-v1", 60_000, SCALES),
    Case("ppo", "CartPole-v1", 60_000, SCALES),
    Case("a3c", "CartPole-v1", 150_000, SCALES),
    Case("ppo", "Pendulum-v1", 200_000, SCALES),
    Case("sac", "Pendulum-v1", 8000, SCALES),
    Case("ppo", "LunarLander-v3", 1_000_000),
    Case("ppo", "MountainCar-v0", 500_000, seeds=(1,)),
    Case("ppo", "Swimmer-v5", 300_000, seeds=(1,)),
    *(
        Case(algo, f"control_tasks:{task}-v0", steps, seeds=(1,), rule=f"control_tasks:{rule}")
        for task, rule in {"Heating": "thermostat", "Reservoir": "steady_release"}.items()
        for algo, steps in {"ppo": 300_000, "sac": 30_000}.items()
    ),
    Case("dqn", "CartPole-v1", 100_000),
    Case("dqn", "Acrobot-v1", 100_000),
    Case("dqn", "LunarLander-v3", 200_000),
    Case("dqn", BITS, 30_000, words="env.log_info=[is_success]", failure=-15),
    Case("dqn", BITS, 30_000, words=f"env.log_info=[is_success] {HINDSIGHT}", failure=-15),
    Case("sac", MAZE, 30_000, words=f"env.kwargs.continuing_task=false {HINDSIGHT}", failure=0),
    Case("a3c", "sparse_tasks:Maze-v0", 300_000, failure=0),
    Case("a3c", "sparse_tasks:Maze-v0", 300_000, words=CURIOSITY, failure=0),
]


def train(case: Case, scale: float, seed: int, runs: Path, results: Path) -> None:
    run = runs / case.name(scale, seed)
    words = (
        f"env=gym env.id={case.task} algo={case.algo} env.reward_scale={scale} seed={seed} "
        f"total_steps={case.steps} cluster=single cluster.threads=1 wandb.mode=disabled "
        f"eval.every_steps=null eval.episodes=64 {case.words}"
    )
    record = [HERE / "record.py", run, "--folder", results.absolute(), f"--rule={case.rule}"]
    paths = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": paths}
    for command in (["-m", "rl_suite", *words.split(), f"run_dir={run}"], record):
        subprocess.run([sys.executable, *command], check=True, env=env, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", help="a pattern for the names of runs")
    parser.add_argument("--runs", type=Path, default=Path("outputs/defaults"))
    parser.add_argument("--results", type=Path, default=RESULTS / "defaults")
    parser.add_argument("--at-once", type=int, default=os.cpu_count())
    options = parser.parse_args()
    wanted = [
        (case, scale, seed, options.runs, options.results)
        for case in CASES
        for seed in case.seeds
        for scale in case.scales
        if fnmatch.fnmatch(name := case.name(scale, seed), options.only)
        and not (options.results / f"{name}.json").exists()
    ]
    with ThreadPoolExecutor(options.at_once) as pool:
        list(pool.map(lambda arguments: train(*arguments), wanted))


if __name__ == "__main__":
    main()
