"""A network that cannot fit is refused from its config, without being built."""

import pytest
import tensorflow as tf
from harness import job_for, refusal

from rl_suite.config import checks
from rl_suite.config.weights import least_weights
from rl_suite.runtime.agents import build_algorithm

HUGE = "[65536,65536,65536]"
PAINTING = "env=paint_shapes algo=spiral"
TOO_LARGE = [
    f"env=cartpole network.hidden={HUGE}",
    f"env=cartpole cluster=single network.hidden={HUGE}",
    f"env=pendulum algo=sac network.hidden={HUGE}",
    f"env=tictactoe algo=td_leaf network.hidden={HUGE}",
    "env=cartpole network.hidden=[65536] network.lstm=8192",
    "env=cartpole algo.curiosity.enabled=true algo.curiosity.hidden=100000000",
    "env=cartpole algo=feudal algo.units=8192 algo.goal_size=65536",
    "env=pong network.convs=[[65536,4,2],[65536,4,2]]",
    "env=pong network.convs=[[512,1,1]] network.dense=65536",
    "env=sc2_sim network=fully_conv network.lstm=8192",
    "env=sc2_sim network=fully_conv network.pool=1 network.dense=65536",
    f"{PAINTING} network.discriminator={HUGE}",
    f"{PAINTING} network.decoder={HUGE}",
    f"{PAINTING} network.convs=[[2048,4,4]] network.blocks=100",
]


@pytest.mark.parametrize("command", TOO_LARGE)
def test_the_key_to_lower_is_named(command, capsys, monkeypatch):
    monkeypatch.setattr(checks, "usable_memory", lambda: 32e9)
    key = command.split()[-1].partition("=")[0]
    assert f"Lower {key}, which" in refusal(capsys, *command.split(), "dry_run=true")


def test_a_share_that_no_call_can_carry_needs_more_servers(capsys, monkeypatch):
    monkeypatch.setattr(checks, "usable_memory", lambda: 1e12)
    large = ("env=cartpole", "network.hidden=[20000,20000]")
    assert "raise cluster.ps" in refusal(capsys, *large, "dry_run=true")
    assert len(job_for(*large, "cluster.ps=8").servers) == 8


@pytest.mark.parametrize(
    "command",
    [
        "env=cartpole network=mlp_lstm",
        "env=cartpole algo=feudal",
        "env=cartpole algo.curiosity.enabled=true",
        "env=pendulum algo=ddpg",
        "env=pong network=nature",
        "env=pong network=universe_lstm",
        "env=sc2_sim network=atari_net",
        "env=sc2_sim network=fully_conv network.lstm=128",
        "env=tictactoe algo=td_leaf network.hidden=[256,256]",
        PAINTING,
    ],
)
def test_the_count_is_never_more_than_keras_builds_and_not_far_below(command):
    job = job_for(*command.split())
    weights = build_algorithm(job.config, job.spec).weights
    built = sum(each.read().size for each in tf.nest.flatten(weights))
    assert built / 4 < sum(least_weights(job.config, job.spec).values()) <= built
