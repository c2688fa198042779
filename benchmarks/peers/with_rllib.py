"""Trains with RLlib's PPO: `with_rllib.py WORK SETUP SEED FOLDER`.

It runs in the peer's own environment, and writes rows as rl_suite does to FOLDER/metrics.jsonl.
Ray looks for cloud services when it starts, so this needs a network namespace with only loopback.
"""

import json
import os
import socket
import sys
import time
from pathlib import Path

import gymnasium
import ray
import torch
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, TransformObservation
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.tune import register_env

CORES = len(os.sched_getaffinity(0))


def pong(_: object) -> gymnasium.Env:
    """RLlib's default network takes real numbers, with the channels last."""
    game = gymnasium.make("ale_py:ALE/Pong-v5", frameskip=1, repeat_action_probability=0)
    frames = FrameStackObservation(AtariPreprocessing(game, scale_obs=True), 4)
    space = gymnasium.spaces.Box(0, 1, (84, 84, 4))
    return TransformObservation(frames, lambda stack: stack.transpose(1, 2, 0), space)


def configure(work: str, runners: int) -> PPOConfig:
    """Settings that are not given are the library's defaults."""
    if work == "ppo":
        register_env("pong", pong)
        name, envs, training = "pong", 8, {"num_epochs": 4, "minibatch_size": 256, "lr": 2.5e-4}
        convs = [[32, 8, 4, "valid"], [64, 4, 2, "valid"], [64, 3, 1, "valid"]]
        model = {"conv_filters": convs, "head_fcnet_hiddens": [512], "vf_share_layers": True}
    else:
        name, envs, training = "CartPole-v1", 16, {"num_epochs": 8, "minibatch_size": 512}
        model = {"fcnet_hiddens": [64, 64], "vf_share_layers": False}
    return (
        PPOConfig()
        .environment(name)
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=envs // max(runners, 1))
        .training(train_batch_size_per_learner=128 * envs, use_kl_loss=False, **training)
        .rl_module(model_config=DefaultModelConfig(**model))
    )


def main(work: str, setup: str, seed: str, folder: str) -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("Run this in a network namespace that has only loopback.")
    ray.init(num_cpus=CORES, include_dashboard=False, _node_ip_address="127.0.0.1")
    config = configure(work, CORES if setup == "runners" else 0)
    algorithm = config.debugging(seed=int(seed)).build_algo()
    torch.set_num_threads(CORES if work == "ppo" else 1)
    began = time.monotonic()
    with Path(folder, "metrics.jsonl").open("w", buffering=1) as file:
        while True:
            steps = int(algorithm.train()["num_env_steps_sampled_lifetime"])
            print(json.dumps({"env_steps": steps, "seconds": time.monotonic() - began}), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
