"""Trains with SBX, which is Stable-Baselines3 on JAX: `with_sbx.py TASK SETUP SEED FOLDER`.

It runs in the peer's own environment. Settings that are not given are the library's defaults.
"""

import sys

from sb3_rows import Record
from sbx import SAC, CrossQ
from stable_baselines3.common.env_util import make_vec_env

SETUPS = {
    "defaults": (SAC, 1, {}),
    "16-environments": (SAC, 16, {}),
    "crossq-256": (CrossQ, 16, {"net_arch": {"pi": [256, 256], "qf": [256, 256]}}),
}
"""Each takes an update for each step. With more environments, one call takes several.

CrossQ's own critics, of 2,048 units, are too large for a CPU.
"""


def main(task: str, setup: str, seed: str, folder: str) -> None:
    agent, count, network = SETUPS[setup]
    envs = make_vec_env(task, count)
    model = agent("MlpPolicy", envs, gradient_steps=count, policy_kwargs=network, seed=int(seed))
    model.learn(10**9, Record(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
