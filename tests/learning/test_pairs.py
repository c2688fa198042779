"""Each algorithm takes a few real updates in each kind of built-in environment."""

import numpy as np
import pytest
from harness import final_values, train

from rl_suite.runs.checkpoints import Checkpoints

BRIEF = ("total_steps=64", "env.num_envs=2", "env.max_episode_steps=20")
A3C = ("algo=a3c", "algo.unroll=4")
DDPG = ("algo=ddpg", "algo.warmup_steps=16", "algo.batch_size=8", "network.hidden=[8,8]")
CONTROL = ("pendulum", "reacher", "inverted_pendulum", "hopper", "half_cheetah")


@pytest.mark.parametrize(
    "overrides",
    [
        *((f"env={env}", *A3C) for env in CONTROL),
        ("env=hopper", "experiment=ddpg_classic", *DDPG),
        ("env=half_cheetah", *DDPG),
        ("env=breakout", "network=universe_lstm", "algo.curiosity.enabled=true", *A3C),
        ("env=pong", "network=nips", *A3C),
        ("env=pong", "algo=feudal", "algo.unroll=4", "algo.horizon=2"),
        ("env=sc2_sim", "env.map=DefeatSingleZealot", "algo.curiosity.enabled=true", *A3C),
    ],
    ids=lambda overrides: " ".join(overrides[:2]),
)
def test_every_network_moves_and_evaluation_ends(overrides):
    run = train(*overrides, *BRIEF)
    before, after = Checkpoints(run).choose(step=0).shared["agent"], final_values(run)["agent"]
    assert all((before[key] != after[key]).any() for key in after)
    assert np.isfinite(run.score)
