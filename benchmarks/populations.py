"""Population-based training beside random search, for the table in docs/populations.md.

python benchmarks/populations.py

Both start from the same eight members, and take the same steps. A record is a `population.json`.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from record import RESULTS

from rl_suite.sweeps.lineage import FILE, read_population

TASK = (
    "env=acrobot algo=ppo algo.lr=tag(log,interval(1e-6,1e-1)) total_steps=40000 "
    "cluster=single wandb.mode=disabled eval.every_steps=null hydra/sweeper=pbt"
)
METHODS = {
    "pbt": "hydra.sweeper.interval=10000",
    "random": "hydra.sweeper.interval=40000 hydra.sweeper.replace=0",
}
SEEDS = (1, 2, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("outputs/populations"))
    parser.add_argument("--results", type=Path, default=RESULTS / "populations")
    options = parser.parse_args()
    for method, own in METHODS.items():
        for seed in SEEDS:
            runs, record = (top / f"{method}-seed{seed}" for top in (options.runs, options.results))
            if not read_population(record):
                words = [*f"{TASK} {own} seed={seed}".split(), f"hydra.sweep.dir={runs}"]
                subprocess.run([sys.executable, "-m", "rl_suite", "-m", *words], check=True)
                record.mkdir(parents=True, exist_ok=True)
                shutil.copy(runs / FILE, record)


if __name__ == "__main__":
    main()
