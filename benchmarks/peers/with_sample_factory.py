"""Trains on Ms. Pac-Man with Sample Factory. It is called, and reports, as `with_sb3.py`.

One pass over each batch of 16 environments x 5 steps makes its APPO do the work of A2C.
"""

import json
import sys
import time
from pathlib import Path

import gymnasium
from sample_factory.algo.runners.runner import AlgoObserver, Runner
from sample_factory.train import make_runner
from sf_examples.atari import train_atari
from sf_examples.envpool.atari import train_envpool_atari

# EnvPool expects a newer Gymnasium, in which closing needs neither of these to have been set.
gymnasium.vector.VectorEnv.closed, gymnasium.vector.VectorEnv.viewer = False, None

SETTINGS = (
    "--env=atari_mspacman --device=cpu --rollout=5 --batch_size=80 --num_batches_per_epoch=1 "
    "--num_epochs=1 --normalize_input=False --normalize_returns=False "
    "--summaries_use_frameskip=False --decorrelate_envs_on_one_worker=False"
)
SETUPS = {
    "envpool": "--async_rl=True --num_workers=2 --env_agents=8",
    "envpool-serial": "--serial_mode=True --async_rl=False --num_workers=1 --env_agents=16",
    "wrappers": "--async_rl=True --num_workers=2 --num_envs_per_worker=8",
}


class Record(AlgoObserver):
    def __init__(self, folder: str) -> None:
        self._path, self._began = Path(folder, "metrics.jsonl"), 0.0

    def on_training_step(self, runner: Runner, training_iteration_since_resume: int) -> None:
        self._began = self._began or time.monotonic()
        row = {"env_steps": runner.env_steps.get(0, 0), "seconds": time.monotonic() - self._began}
        with self._path.open("a") as file:
            print(json.dumps(row), file=file)


def main(work: str, setup: str, seed: str, folder: str) -> None:
    example = train_envpool_atari if "envpool" in setup else train_atari
    example.register_atari_components()
    options = [*SETTINGS.split(), *SETUPS[setup].split(), f"--seed={seed}", f"--train_dir={folder}"]
    _, runner = make_runner(example.parse_atari_args(options))
    runner.register_observer(Record(folder))
    sys.exit(runner.init() or runner.run())


if __name__ == "__main__":
    main(*sys.argv[1:])
