"""Trains with SBX, which is Stable-Baselines3 on JAX: `with_sbx.py WORK SETUP SEED FOLDER`.

It runs in the peer's own environment. Settings that are not given are the library's defaults.
"""

import sys

from sb3_rows import Record
from sbx import SAC
from stable_baselines3.common.env_util import make_vec_env

ENVIRONMENTS = {"defaults": 1, "16-environments": 16}
"""Both take an update for each step. With more environments, one call takes several."""


def main(work: str, setup: str, seed: str, folder: str) -> None:
    count = ENVIRONMENTS[setup]
    envs = make_vec_env("HalfCheetah-v5", count)
    model = {"sac": SAC}[work]("MlpPolicy", envs, gradient_steps=count, seed=int(seed))
    model.learn(10**9, Record(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
