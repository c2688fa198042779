"""Trains with Sample Factory. It is called, and reports, as `with_sb3.py`.

On Ms. Pac-Man, one pass over each batch of 16 environments x 5 steps makes its APPO do the work
of A2C.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from sample_factory.algo.runners.runner import AlgoObserver, Runner
from sample_factory.cfg.arguments import parse_full_cfg, parse_sf_args
from sample_factory.envs.env_utils import register_env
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
BATCH = (
    "--env=batch --device=cpu --rollout=32 --batch_size=2048 --num_batches_per_epoch=8 "
    "--num_epochs=2 --learning_rate=3e-3 --use_rnn=False --actor_critic_share_weights=False "
    "--encoder_mlp_layers 64 64 --nonlinearity=tanh --batched_sampling=True --num_workers=1 "
    "--num_envs_per_worker=1 --worker_num_splits=1 --decorrelate_envs_on_one_worker=False"
)
BATCH_SETUPS = {"batch": "--async_rl=True", "batch-serial": "--serial_mode=True --async_rl=False"}


class Poles(gymnasium.Env):
    """The NumPy CartPole of its own, older Gymnasium, as 512 agents. It learns from any filler."""

    num_agents, is_multiagent = 512, True

    def __init__(self, *_: object, **__: object) -> None:
        self._env = CartPoleVectorEnv(self.num_agents)
        self.observation_space = self._env.single_observation_space
        self.action_space = self._env.single_action_space

    def reset(self, **_: object) -> tuple:
        return self._env.reset()

    def step(self, actions: Any) -> tuple:
        return self._env.step(np.asarray(actions).reshape(-1))


class Record(AlgoObserver):
    def __init__(self, folder: str) -> None:
        self._path, self._began = Path(folder, "metrics.jsonl"), 0.0

    def on_training_step(self, runner: Runner, training_iteration_since_resume: int) -> None:
        self._began = self._began or time.monotonic()
        row = {"env_steps": runner.env_steps.get(0, 0), "seconds": time.monotonic() - self._began}
        with self._path.open("a") as file:
            print(json.dumps(row), file=file)


def main(work: str, setup: str, seed: str, folder: str) -> None:
    own = [f"--seed={seed}", f"--train_dir={folder}"]
    if work == "batch":
        register_env("batch", Poles)
        options = [*BATCH.split(), *BATCH_SETUPS[setup].split(), *own]
        config = parse_full_cfg(parse_sf_args(options)[0], options)
    else:
        example = train_envpool_atari if "envpool" in setup else train_atari
        example.register_atari_components()
        config = example.parse_atari_args([*SETTINGS.split(), *SETUPS[setup].split(), *own])
    _, runner = make_runner(config)
    runner.register_observer(Record(folder))
    sys.exit(runner.init() or runner.run())


if __name__ == "__main__":
    main(*sys.argv[1:])
