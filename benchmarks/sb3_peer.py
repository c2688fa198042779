"""Trains with Stable-Baselines3 for a while, and prints its steps per second.

`throughput.py` runs it in the peer's own environment: `sb3_peer.py WORK SETUP WARMUP SECONDS`.
"""

import sys
import time

import ale_py
import gymnasium
import numpy as np
import torch
from stable_baselines3 import A2C, DDPG
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack

gymnasium.register_envs(ale_py)


def a2c(setup: str) -> BaseAlgorithm:
    vectorizer = {"subprocess": SubprocVecEnv, "in-process": DummyVecEnv}[setup]
    env = make_atari_env("ale_py:MsPacmanNoFrameskip-v4", n_envs=16, vec_env_cls=vectorizer)
    return A2C("CnnPolicy", VecFrameStack(env, 4), n_steps=5, ent_coef=0.01, vf_coef=0.25)


def ddpg(setup: str) -> BaseAlgorithm:
    if setup == "one-thread":
        torch.set_num_threads(1)
    noise = OrnsteinUhlenbeckActionNoise(np.zeros(2), np.full(2, 0.2), dt=1)
    return DDPG(
        "MlpPolicy",
        "Reacher-v5",
        batch_size=64,
        tau=0.001,
        learning_starts=64,
        action_noise=noise,
        policy_kwargs={"net_arch": [400, 300]},
    )


def main(work: str, setup: str, warmup: str, seconds: str) -> None:
    model = {"a3c": a2c, "ddpg": ddpg}[work](setup)
    marks: list[tuple[float, int]] = []

    def keep_going(*_: object) -> bool:
        marks.append((time.perf_counter(), model.num_timesteps))
        return marks[-1][0] - marks[0][0] < float(warmup) + float(seconds)

    model.learn(10**9, callback=keep_going)
    model.env.close()
    start, steps = next(mark for mark in marks if mark[0] - marks[0][0] >= float(warmup))
    print((marks[-1][1] - steps) / (marks[-1][0] - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
