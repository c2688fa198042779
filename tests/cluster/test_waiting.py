"""Calls that wait on a real server, statistics that need no call, and what an idle run says."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from harness import job_for, probe, train
from test_queues import finish
from test_store import chief_of, declare

from rl_suite.cli.main import main
from rl_suite.data.moments import Moments
from rl_suite.runtime.ps import store as store_module
from rl_suite.runtime.ps.calls import Op
from rl_suite.runtime.ps.counters import TrainerState
from rl_suite.runtime.ps.shared_memory import MemoryHandle
from rl_suite.runtime.ps.store import Store
from rl_suite.runtime.roles import waits
from rl_suite.training.shared import SharedQueue

FOR_EVER = 600
"""A wait that nobody ends would outlast the test's own patience."""

GRADIENT = {"net": np.ones(5, "f")}, {"net": 1.0}


@pytest.fixture
def pair(server_process, monkeypatch):
    """Makes two clients of one server, which share memory with it and may wait there."""
    monkeypatch.setattr(store_module, "PATIENCE_SECONDS", FOR_EVER)
    _, published, opened = server_process
    address, (*handle, signals) = next(iter(published.items()))

    def connect(**changes):
        declared = declare() | {"work": SharedQueue(batch=2)}
        declared["agent"] = replace(declared["agent"], **changes)
        opened.append(chief_of(declared, [address]))
        reach = {"handles": {address: MemoryHandle(*handle)}, "signals": signals}
        opened.extend(Store(declared, [address], 1, **reach) for _ in range(2))
        return opened[-2:]

    return connect


def put(store, *numbers, capacity=9):
    """How often it had to ask again."""
    return len([*store.put("work", {"n": np.array(numbers)}, capacity)])


WAITS = {
    "items": (
        {},
        lambda store: store.take("work", 2, 2, FOR_EVER)[0]["n"].tolist() == [1, 2],
        [lambda store: put(store, 1), lambda store: put(store, 2)],
    ),
    "room": (
        {},
        lambda store: put(store, 1, 2, 3, capacity=1) == 0,
        [lambda store: store.take("work", 1, 1, FOR_EVER)] * 2,
    ),
    "a round": (
        {"in_rounds": True},
        lambda store: store.next_round("agent", 0)["round"] == 1,
        [lambda store, n=n: store.call_round("agent", True, n) for n in (0, 1)],
    ),
    "a quorum": (
        {"quorum": 3},
        lambda store: store.offer("agent", *GRADIENT, 0, 1, FOR_EVER)["updates"] == 1,
        [lambda store: store.offer("agent", *GRADIENT, 0, 1)] * 2,
    ),
    "the end": (
        {},
        lambda store: store.take("work", 2, 2, FOR_EVER) == ({}, 1),
        [lambda store: put(store, 1), lambda store: store.set_trainer_state(0, TrainerState.DONE)],
    ),
}


@pytest.mark.parametrize("awaited", WAITS)
def test_one_call_waits_until_the_last_thing_that_it_needs_has_happened(awaited, pair):
    changes, waits_for_it, (too_little, enough) = WAITS[awaited]
    waiter, other = pair(**changes)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(waits_for_it, waiter)
        too_little(other)
        time.sleep(0.5)
        is_early = answer.done()
        enough(other)
        assert answer.result(timeout=60) and not is_early


def test_a_wait_that_runs_out_loses_nothing(pair):
    waiter, other = pair()
    put(other, 7)
    assert waiter.take("work", 2, 2, patience=0.05) == ({}, 1)
    assert waiter.take("work", 1, 2)[0]["n"].tolist() == [7]


@pytest.mark.parametrize("width", [3, 300_000])
def test_rows_of_any_size_arrive_whole_and_outlast_the_next_call(width, pair):
    producer, consumer = pair()
    rng = np.random.default_rng(0)
    sent = [{"seen": rng.integers(256, size=(count, width), dtype="u1")} for count in (1, 3, 2)]
    for rows in sent:
        finish(producer.put("work", rows, 9))
    taken = [consumer.take("work", 2, 2)[0]["seen"] for _ in range(3)]
    assert np.array_equal(np.concatenate(taken), np.concatenate([each["seen"] for each in sent]))


def test_statistics_travel_with_other_calls(pair):
    first, second = pair()

    def observe(store, value):
        return float(store.observe("seen", Moments.of(np.array([[value]]))).mean[0])

    assert (observe(first, 1), observe(second, 4), observe(first, 5)) == (1, 4, 3)
    first.sync()
    calls = first.counters.calls
    second.read("agent", Op.POLICY)
    assert second.read("seen")["mean"] == pytest.approx(10 / 3)
    assert second.counters.calls == calls + 1


@pytest.mark.parametrize("shards", [1, 3])
def test_a_round_keeps_its_weights_while_the_learner_publishes(shards):
    store = chief_of({"agent": replace(declare()["agent"], in_rounds=True)}, [None] * shards)

    def publish(value):
        store.publish("agent", {"net": np.full(5, value, "f"), "updates": np.array(value)})

    assert store.next_round("agent", 0) is None
    publish(1)
    store.call_round("agent", renews=True, amount=1)
    publish(2)
    assert store.next_round("agent", 0)["net"].tolist() == [1] * 5
    assert store.call_round("agent", renews=False, amount=1) == 2
    assert store.next_round("agent", 1)["updates"] == 1 and store.next_round("agent", 2) is None


BUSY, IDLE = {"environment": 10}, {"environment": 2}


@pytest.mark.parametrize(
    ("algo", "worker", "learner", "words"),
    [
        ("a3c", (BUSY, BUSY), None, "used 4.0 of 16 cores. It has work for more than 4 workers"),
        ("a3c", (IDLE, BUSY), None, "environment 80% of the time. Raise cluster.workers."),
        ("a3c", ({"acting": 1}, {"acting": 4, "environment": 6}), None, "environment 60%"),
        ("a3c", ({"acting": 1, "environment": 1}, {"acting": 5, "environment": 5}), None, "held"),
        ("a3c", ({"acting": 2}, {"acting": 9}), None, "cores that other programs held"),
        ("a3c", (IDLE, IDLE), None, "80% of the time for the server, or for each other"),
        ("ppo", (IDLE, IDLE), IDLE, "for the server, or for each other"),
        ("ppo", (IDLE, IDLE), BUSY, "for the learner. Raise algo.minibatch_size"),
        ("sac", (IDLE, IDLE), BUSY, "for the learner. Lower algo.updates_per_step"),
        ("ppo", (BUSY, BUSY), {"gradient": 60}, None),
    ],
)
def test_idle_cores_are_put_down_to_their_cause(algo, worker, learner, words, monkeypatch):
    monkeypatch.setattr(waits, "usable_cores", lambda: 16)
    job = job_for("env=pendulum", f"algo={algo}", "cluster.workers=4")
    found = waits.Waits(job)
    for task in job.trainers:
        found.add(task.role, *(worker if task in job.workers else (learner, learner)))
    assert found.explanation(9) is None
    assert words in found.explanation(10) if words else found.explanation(10) is None


@pytest.mark.slow
def test_the_summary_and_status_say_that_a_run_waited_for_its_environment(capsys, monkeypatch):
    monkeypatch.syspath_prepend(benchmarks := Path(__file__).parents[2] / "benchmarks")
    monkeypatch.setenv("PYTHONPATH", str(benchmarks), prepend=":")
    sleepy = "env.wrappers=[{_target_: sleepy.Sleepy, seconds: 0.05}]"
    train(*probe("Dice"), sleepy, "algo.total_envs=2", "max_seconds=11", cluster="local")
    assert "The workers waited for the environment" in capsys.readouterr().out
    assert main(["status", "run"]) == 0
    assert "Raise cluster.workers and algo.total_envs" in capsys.readouterr().out


@pytest.mark.parametrize("kind", [{"quorum": 2}, {"batch": 2}], ids=str)
def test_offers_that_come_at_the_same_moment_all_count(kind, pair):
    def work(store):
        for version in range(400):
            store.offer("agent", *GRADIENT, version, 1, patience=0.5 * ("quorum" in kind))

    with ThreadPoolExecutor(2) as pool:
        [*pool.map(work, stores := pair(**kind))]
    values = stores[0].read("agent")
    assert (values["updates"], values["net"][0], values.get("stale", 0)) == (400, -400, 0)
