import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import probe, refusal

CASES = {
    "env=pongg": "Did you mean pong?",
    "algo=a2x": "Choose from: a3c",
    "experiment=ddpg_clasic": "Did you mean ddpg_classic or",
    "enviro=pong": "There is no key enviro",
    "algo.lrr=1": "Did you mean algo.lr",
    "total_step=5": "Did you mean total_steps",
    "+algo.optimizer.epsilom=1": "Did you mean epsilon?",
    "algo.lr=-1": "algo.lr cannot be -1. It should be greater than 0",
    "algo.lr=nan": "finite",
    "algo.gamma=1.5": "less than or equal to 1",
    "algo.unroll=true": "should be a number",
    "total_steps=1.5": "total_steps cannot be 1.5",
    "total_steps=0": "greater than or equal to 1",
    "device=tpu": "'auto', 'cpu' or 'gpu'",
    "cluster.workers=5000": "less than or equal to 1024",
    "cluster.host=0.0.0.0": "'127.0.0.1' or 'localhost'",
    "seed=0,1": "Add -m",
    "seed=(": "Cannot read 'seed=('",
    "evl": "Did you mean eval?",
    "env=gym": "env.id needs a value",
    "env=gym env.id=CartPol-v1": "Did you mean CartPole-v1",
    "env=gym env.id=nowhere:Thing-v0": "No module named 'nowhere'",
    "env=cartpole env.kwargs.mass=3": "unexpected keyword argument 'mass'",
    "env=cartpole env.wrappers=[gymnasium.wrappers.ClipRewards]": "Did you mean ClipReward",
    "env=cartpole env.wrappers=[os.system]": "must be a subclass of",
    "env=cartpole network=nature": "needs an image",
    "env=atari env.game=brekout": "Did you mean breakout?",
    "env=atari env.game=combat": "no one-player game",
    "env=pong network=nature env.frame_size=20": "at least 36x36",
    "env=pong eval.env.stiky=0": "There is no key eval.env.stiky. Did you mean sticky?",
    "env=pong eval.env.game=breakout": "discrete [4]",
    "env=cartpole algo=ddpg": "has discrete ones. These work: algo=a3c, dqn, feudal, impala, ppo.",
    "env=pendulum algo=ddpg network=mlp_lstm": "These work: network=auto, general, mlp.",
    "env=pendulum algo=ddpg network.action_layer=2": "number of layers",
    "env=pendulum algo=ddpg algo.replay_size=1e12": "algo.replay_size, which takes 33,000.0 GB",
    "env=pendulum eval.env.rescale_actions=false": "low=(-2.0,)",
    "env=pong env.wrappers=[a.B]": "env=gym env.id=ALE/Pong-v5",
    "-m seed=0,1 --cfg job": "dry_run=true",
    "env=cartpole init_from=nowhere": "nowhere is not a run",
    "--config-dir nowhere": "not a directory",
    "-m seed=0,1 run_dir=x": "hydra.sweep.dir",
    " ".join(probe("Texting")): "holds a Text",
    " ".join(
        [*probe("Target", low="-inf"), "algo=ddpg"]
    ): "unbounded ones. These work: algo=a3c, impala, ppo.",
}


@pytest.mark.parametrize("command", CASES)
def test_the_cause_is_named_and_nothing_is_written(command, capsys):
    assert CASES[command] in refusal(capsys, *command.split())
    assert not list(Path().iterdir())


def test_a_typo_in_a_sweep(capsys):
    assert "Did you mean pong?" in refusal(capsys, "-m", "env=pongg,pong")


def test_a_taken_port(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot have port {port}" in refusal(capsys, "env=cartpole", f"cluster.port={port}")


@pytest.mark.parametrize("name", ["config.yaml", "metrics.jsonl", "spaces.json"])
def test_a_users_own_files_are_never_overwritten(name, capsys):
    Path(name).write_text("mine: true\n")
    assert name in refusal(capsys, "env=cartpole", "run_dir=.")
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [(name, "mine: true\n")]


@pytest.mark.parametrize(("argument", "status"), [("env=cartpole network=nips", 2), ("--help", 0)])
def test_refusals_and_help_do_not_wait_for_tensorflow(argument, status):
    command = [sys.executable, "-X", "importtime", "-m", "rl_suite", *argument.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status
    assert "hydra" in done.stderr
    assert "tensorflow" not in done.stderr
    assert "Traceback" not in done.stderr
