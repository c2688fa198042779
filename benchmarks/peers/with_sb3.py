"""Trains with Stable-Baselines3: `with_sb3.py WORK SETUP SEED FOLDER`.

It runs in the peer's own environment, and writes rows as rl_suite does to FOLDER/metrics.jsonl.
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from ale_py.vector_env import AtariVectorEnv
from sb3_rows import Record
from stable_baselines3 import A2C, DDPG, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecFrameStack


class NativeAtari(VecEnv):
    """The emulator and preprocessing of rl_suite, on a thread for each core."""

    def __init__(self, game: str, count: int) -> None:
        self._emulator = AtariVectorEnv(game, count, autoreset_mode="SameStep")
        spaces = self._emulator.single_observation_space, self._emulator.single_action_space
        super().__init__(count, *spaces)

    def reset(self) -> np.ndarray:
        return self._emulator.reset()[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple:
        frames, reward, terminated, truncated, _ = self._emulator.step(self._actions)
        return frames, reward.astype(np.float32), terminated | truncated, [{} for _ in frames]

    def get_attr(self, *_: Any) -> list[None]:
        return [None] * self.num_envs

    set_attr = env_method = env_is_wrapped = close = get_attr  # training needs none of these


class Batch(NativeAtari):
    """Gymnasium's NumPy CartPole. SB3 has no place for its filler steps, and learns from them."""

    def __init__(self, count: int) -> None:
        self._emulator = env = gymnasium.make_vec("CartPole-v1", count)
        VecEnv.__init__(self, count, env.single_observation_space, env.single_action_space)


def atari(game: str, count: int, setup: str) -> VecEnv:
    if setup == "native-emulator":
        return NativeAtari(game, count)
    name = f"ale_py:{game.title().replace('_', '')}NoFrameskip-v4"
    vectorizer = {"subprocesses": SubprocVecEnv, "in-process": DummyVecEnv}[setup]
    return VecFrameStack(make_atari_env(name, count, vec_env_cls=vectorizer), 4)


def build(work: str, setup: str, seed: int) -> BaseAlgorithm:
    """Settings that are not given are the library's defaults."""
    wide = {"policy_kwargs": {"net_arch": [400, 300]}, "seed": seed}
    if work == "a3c":
        return A2C("CnnPolicy", atari("ms_pacman", 16, setup), ent_coef=0.01, vf_coef=0.25)
    if work == "ppo":
        settings = {"n_steps": 128, "n_epochs": 4, "batch_size": 256, "clip_range": 0.1}
        return PPO("CnnPolicy", atari("pong", 8, setup), 2.5e-4, ent_coef=0.01, **settings)
    if work == "ppo_cartpole":
        envs = make_vec_env("CartPole-v1", 16)
        return PPO("MlpPolicy", envs, n_steps=128, n_epochs=8, batch_size=512, seed=seed)
    if work == "batch":
        return PPO(
            "MlpPolicy", Batch(512), 3e-3, n_steps=32, n_epochs=2, batch_size=2048, seed=seed
        )
    if work == "ddpg":
        noise = OrnsteinUhlenbeckActionNoise(np.zeros(2), np.full(2, 0.2), dt=1)
        settings = {"batch_size": 64, "tau": 0.001, "learning_starts": 64}
        return DDPG("MlpPolicy", "Reacher-v5", action_noise=noise, **settings, **wide)
    if work == "dqn":
        envs = make_vec_env("CartPole-v1", 16)
        return DQN("MlpPolicy", envs, train_freq=1, gradient_steps=4, seed=seed)
    if work == "dqn_atari":
        settings = {"buffer_size": 50_000, "train_freq": 1, "gradient_steps": 4}
        return DQN("CnnPolicy", atari("pong", 16, "native-emulator"), **settings)
    if work == "pendulum":  # the Zoo's settings
        noise = NormalActionNoise(np.zeros(1), np.full(1, 0.1))
        settings = {"gamma": 0.98, "buffer_size": 200_000, "learning_starts": 10_000, **wide}
        return DDPG("MlpPolicy", "Pendulum-v1", action_noise=noise, **settings)
    unroll = {"cartpole": 64, "cartpole_short": 5}[work]  # the short one is the Zoo's
    return A2C("MlpPolicy", make_vec_env("CartPole-v1", 8), n_steps=unroll, seed=seed)


def main(work: str, setup: str, seed: str, folder: str) -> None:
    if setup == "one-thread":
        torch.set_num_threads(1)
    build(work, setup, int(seed)).learn(10**9, Record(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
