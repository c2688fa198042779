"""Synchronous updates by hand, and with workers that stall or die."""

import os
import signal
from dataclasses import replace

import numpy as np
import pytest
from harness import QUIET, final_values, launcher, pid_of, probe, refusal, train, wait_for
from test_store import chief_of, declare

from rl_suite.runs.directory import Run
from rl_suite.runtime.ps import store as store_module
from rl_suite.runtime.ps.aggregation import Aggregator
from rl_suite.runtime.ps.calls import Op
from rl_suite.training import timeouts


def with_quorum(quorum, shards, **options):
    declared = declare(**options)
    return chief_of({"agent": replace(declared["agent"], quorum=quorum)}, [None] * shards)


def inputs(gradient):
    return {"net": np.broadcast_to(np.float32(gradient), 5)}, {"net": 0.5}


def offer(store, gradient, version, count=1):
    return store.offer("agent", *inputs(gradient), version, count)


@pytest.mark.parametrize("shards", [1, 2, 7])
def test_gradients_1_and_3_make_one_step_of_2(shards):
    store = with_quorum(2, shards, tau=0.5)
    assert offer(store, 1, version=0) is None
    assert not store.snapshot()["agent"]["net"].any()
    values = offer(store, [3, 3, 3, 3, 7], version=0)
    assert values["net"].tolist() == [-1, -1, -1, -1, -2]
    assert (values["updates"], values["net.target"][0]) == (1, -0.5)

    late = offer(store, 100, version=0, count=5)
    assert (late["net"][0], late["stale"]) == (-1, 5)
    assert store.newer("agent", 1) is None
    offer(store, 8, version=1)
    assert offer(store, 0, version=1, count=3)["net"][0] == -1 - 0.5 * 8 / 4


def test_a_shard_that_missed_an_update_catches_up_with_the_next(monkeypatch):
    monkeypatch.setattr(store_module, "LAGGARD_SECONDS", 0.01)
    store = with_quorum(1, shards=2)
    offered = inputs(2)[0] | {"net.lr": 0.5, "version": 0, "count": 1}
    store._call(Op.OFFER, "agent", offered)  # and then its sender dies
    assert store.read("agent")["net"].tolist() == [-1, -1, 0, 0, 0]
    assert offer(store, 2, version=1)["net"].tolist() == [-2, -2, -1, -1, -1]
    assert store._call(Op.PULL, "agent", shard=1)["updates"] == 2


@pytest.mark.parametrize("shards", [1, 3])
def test_a_batch_takes_stale_gradients_and_carries_its_surplus_over(shards):
    store = chief_of({"agent": replace(declare()["agent"], batch=4)}, [None] * shards)
    assert offer(store, 1, version=0, count=3) is None
    assert offer(store, 3, version=0, count=3)["net"].tolist() == [-0.5 * 2] * 5
    assert offer(store, 8, version=0, count=1)["updates"] == 1
    assert offer(store, 0, version=0, count=1)["net"].tolist() == [-0.5 * (2 + 4)] * 5


@pytest.mark.parametrize(("limit", "step"), [(10, [3, 4]), (2.5, [1.5, 2])])
def test_it_is_the_mean_that_is_clipped_over_all_shards(limit, step):
    store = chief_of({"agent": replace(declare()["agent"], batch=2, max_norm=limit)}, [None] * 2)
    offer(store, [106, 0, 0, 0, 0], version=0)
    values = offer(store, [-100, 0, 0, 0, 8], version=0)
    assert -2 * values["net"][[0, 4]] == pytest.approx(step)


def finish(offering):
    """How often it waited, and what it returned."""
    waits = 0
    while True:
        try:
            next(offering)
        except StopIteration as end:
            return waits, end.value
        waits += 1


def test_a_worker_waits_once_for_the_others_and_then_makes_up_for_them(monkeypatch):
    monkeypatch.setattr(timeouts, "LONG_SECONDS", 0.05)
    store = with_quorum(5, shards=1)
    alone = Aggregator(store, "agent", share=2, in_process=False)
    alone.take(store.read("agent"))
    rounds = [finish(alone.offer(*inputs(2), 1)) for _ in range(7)]
    assert [waits > 0 for waits, _ in rounds] == [False, True, False, False, False, False, True]
    assert [values["net"][0] for _, values in rounds] == [0, 0, 0, 0, -1, -1, -1]


@pytest.mark.parametrize("quorum", [3, 7])
@pytest.mark.usually("7")
def test_a3c_takes_one_update_per_quorum_whatever_the_number_of_workers(quorum):
    sizes = (
        "algo.total_envs=12",
        "algo.envs_per_update=4",
        "algo.unroll=2",
        "cluster.workers=3",
        "total_steps=1680",
    )
    run = train(*probe("Dice"), *sizes, f"algo.aggregate={quorum}")
    counts = final_values(run)["agent"]
    assert counts["updates"] == (run.env_steps // 8 - counts["stale"] // 4) // quorum
    assert (counts["stale"] == 0) == (quorum == 3)


@pytest.mark.slow
@pytest.mark.thorough
def test_ddpg_learns_in_step(capsys):
    ddpg = (*probe("Target"), "algo=ddpg", "algo.aggregate=2")
    assert "algo.asynchronous=true" in refusal(capsys, *ddpg)
    small = ("network.hidden=[32,32]", "algo.batch_size=32", "algo.warmup_steps=200")
    budget = ("total_steps=2000", "cluster.workers=2", "eval.episodes=50")
    assert train(*ddpg, "algo.asynchronous=true", *small, *budget).score > -0.05


@pytest.mark.slow
def test_the_run_ends_with_one_worker_frozen_and_another_killed():
    run = Run("run")
    cluster = ("cluster.workers=3", "cluster.ps=2", "algo.aggregate=3", "run_dir=run")
    with launcher(*QUIET, *probe("Dice"), *cluster, "total_steps=5e4") as process:
        wait_for(lambda: run.env_steps)
        os.kill(pid_of(run, "worker", 0), signal.SIGSTOP)
        os.kill(pid_of(run, "worker", 1), signal.SIGKILL)
        steps_then = run.env_steps
        output = process.communicate(timeout=120)[0]
    assert process.returncode == 0, output
    assert final_values(run)["agent"]["updates"] > steps_then / (3 * 160) + 5
