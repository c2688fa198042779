"""The runs of docs/demonstrations.md.

python benchmarks/teaching.py [--only PATTERN] [--hopper RUN]

Each leaves a record under benchmarks/results/teaching/. One that has its record is not repeated.
"""

import argparse
import fnmatch
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from record import RESULTS, write_record

import rl_suite

SEEDS = (1, 2, 3)


class Case(NamedTuple):
    title: str
    overrides: str
    """With `{hopper}` or `{maze}` for a file of episodes."""


PUCKS = "env=gym env.id=examples.pucks:Puck-v0 algo=ppo total_steps=1e5 eval.every_steps=1e4"
MAZE = "env=gym env.id=sparse_tasks:Maze-v0 total_steps=1e4 eval.every_steps=2e3 eval.episodes=1"
MARKET = "env=gym env.id=teaching_tasks:Market-v0 algo=ppo total_steps=2e4 eval.every_steps=4e3"
MARKET += " eval.episodes=300 +eval.env.kwargs.moody=false"
HOPPER = "env=hopper algo=sac total_steps=5e4 eval.episodes=10 eval.every_steps=1e4"
HEATING = "env=gym env.id=control_tasks:Heating-v0 algo=ppo total_steps=1e5 eval.every_steps=2e4"
CASES = {
    "pucks": Case("Pucks, PPO", PUCKS),
    "pucks-steer": Case("with a gentle controller", f"{PUCKS} demonstrations=teaching_tasks:steer"),
    "pucks-shove": Case("with a bad one", f"{PUCKS} demonstrations=teaching_tasks:shove"),
    "heating": Case("Heating an office, in dollars, PPO", HEATING),
    "heating-rule": Case("with a thermostat", f"{HEATING} demonstrations=control_tasks:thermostat"),
    "maze": Case("The sparse maze, PPO", f"{MAZE} algo=ppo"),
    "maze-ppo": Case("with five episodes", f"{MAZE} algo=ppo demonstrations={{maze}}"),
    "maze-dqn": Case("DQN, with five episodes", f"{MAZE} algo=dqn demonstrations={{maze}}"),
    "hopper": Case("Hopper, SAC", HOPPER),
    "hopper-ten": Case("with ten episodes of PPO's", f"{HOPPER} demonstrations={{hopper}}"),
    "market": Case("A market with an unseen mood, PPO", f"{MARKET} env.kwargs.tells=false"),
    "market-mood": Case("with the mood as `critic_only`", f"{MARKET} env.critic_only=[mood]"),
}


def recorded(task: str, folder: Path, hopper: Path | None) -> Path:
    """A file of a good agent's episodes."""
    words, episodes = {
        "hopper": ("env=hopper algo=ppo seed=1", 10),
        "maze": (f"{MAZE} algo=ppo demonstrations=teaching_tasks:way_out", 5),
    }[task]
    if not (path := Path(f"{task}.npz")).exists():
        run = task == "hopper" and hopper
        run = run or rl_suite.train([*words.split(), "wandb.mode=disabled"], run_dir=folder / task)
        rl_suite.evaluate(run, episodes=episodes, record=path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", help="a pattern for names such as maze-seed1")
    parser.add_argument("--hopper", type=Path, help="a good run, in place of training one")
    options = parser.parse_args()
    hopper = options.hopper and options.hopper.resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for key, case in CASES.items():
            for seed in SEEDS:
                name, folder = f"{key}-seed{seed}", Path(scratch)
                path = RESULTS / f"teaching/{name}.json"
                if fnmatch.fnmatch(name, options.only) and not path.exists():
                    needed = (t for t in ("hopper", "maze") if f"{{{t}}}" in case.overrides)
                    files = {task: recorded(task, folder, hopper) for task in needed}
                    words = f"{case.overrides} eval.at_start=true wandb.mode=disabled seed={seed}"
                    run = rl_suite.train(words.format(**files).split(), run_dir=folder / name)
                    write_record(run, path, replay=False)


if __name__ == "__main__":
    sys.path.append(str(RESULTS.parents[1]))  # for the examples
    main()
