"""One task as a loop and as a batch: PPO's speed and score with its default settings.

python benchmarks/batches.py
"""

import tempfile
from pathlib import Path

from tabulate import tabulate

import rl_suite

CASES = {
    "Pucks, one by one": "env.id=examples.pucks:Puck-v0 total_steps=3e5",
    "Pucks, as a batch": "env.id=examples.pucks:Pucks total_steps=3e6",
    "CartPole, one by one": "env.id=CartPole-v1 env.prefer_batch=false total_steps=3e5",
    "CartPole, as Gymnasium's batch": "env.id=CartPole-v1 total_steps=3e6",
    "CartPole, as EnvPool's": "env.id=envpool:CartPole-v1 total_steps=3e6",
}


def row(overrides: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        words = ["env=gym", "algo=ppo", "seed=1", "wandb.mode=disabled", *overrides.split()]
        run = rl_suite.train(words, run_dir=Path(folder, "run"))
        steps, seconds = run.env_steps, run.status()["seconds"]
        return [
            f"{steps / 1e6:.1f}M",
            f"{seconds:.0f}",
            f"{steps / seconds:,.0f}",
            f"{run.score:.1f}",
        ]


if __name__ == "__main__":
    rows = [[title, *row(overrides)] for title, overrides in CASES.items()]
    header = ["Task", "Steps", "Seconds", "Steps a second", "Score"]
    print(tabulate(rows, header, "github", disable_numparse=True))
