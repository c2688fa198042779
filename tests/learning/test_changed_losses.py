"""One method of each algorithm gives its policy's loss."""

import importlib

import pytest
import tensorflow as tf
from harness import QUIET, final_values, rows_with

import rl_suite
from examples.loose_clip import LooseClip
from rl_suite.runs.checkpoints import Checkpoints

REPLAY = "algo.warmup_steps=32 algo.batch_size=8 network.hidden=[4]"
CASES = {
    "a3c.A3C": "env=cartpole algo.value_weight=0 algo.entropy=0 algo.unroll=4",
    "impala.Impala": "env=cartpole algo.value_weight=0 algo.entropy=0 algo.unroll=4",
    "feudal.FeUdal": "env=cartpole algo.unroll=4 algo.horizon=2",
    "dqn.DQN": f"env=cartpole {REPLAY}",
    "sac.SAC": f"env=pendulum {REPLAY} algo.optimizer.weight_decay=0",
    "td3.TD3": f"env=pendulum {REPLAY} algo.optimizer.weight_decay=0",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
@pytest.mark.usually("a3c", "dqn", "td3")
def test_a_loss_with_no_slope_leaves_the_policy_alone_and_its_figures_are_logged(name):
    module, kind = name.split(".")
    parent = getattr(importlib.import_module(f"rl_suite.algorithms.{module}"), kind)

    class Still(parent):
        def policy_loss(self, policy, batch):
            return 0 * super().policy_loss(policy, batch)[0], {"seven": tf.constant(7.0)}

    run = rl_suite.train(
        [*QUIET, "cluster=single", "total_steps=256", *CASES[name].split()], algo=Still
    )
    assert rows_with(run, "train/seven")[-1]["train/seven"] == pytest.approx(7, abs=0.5)
    first, last = Checkpoints(run).choose(step=0).shared["agent"], final_values(run)["agent"]
    for key in last.keys() & {"actor_critic", "actor", "q"}:
        assert last["updates"] and (first[key] == last[key]).all()


@pytest.mark.slow
def test_the_example_trains_on_a_cluster():
    run = rl_suite.train([*QUIET, "env=cartpole", "total_steps=3e4"], algo=LooseClip)
    assert run.score > 100 and rows_with(run, "train/highest_ratio")
