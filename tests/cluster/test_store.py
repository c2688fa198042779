"""Shared state by hand, in this process and on real servers."""

from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import tensorflow as tf

from rl_suite.data.moments import Moments
from rl_suite.networks.flat import FlatWeights
from rl_suite.runtime.ps.calls import Op
from rl_suite.runtime.ps.connection import ServerLost
from rl_suite.runtime.ps.counters import Counters
from rl_suite.runtime.ps.store import Store
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.training.shared import SharedMoments, SharedWeights


def declare(optimizer="sgd", tau=None):
    """Five weights, all 0."""
    layer = keras.layers.Dense(1, kernel_initializer="zeros")
    layer.build((None, 4))
    settings = OptimizerSettings(name=optimizer, momentum=0.5, decay=0.75, epsilon=1e-12)
    weights = SharedWeights({"net": FlatWeights(layer)}, settings, tau)
    return {"agent": weights, "seen": SharedMoments(1)}


def chief_of(declared, addresses):
    return Store(declared, addresses, 1, restore=lambda fresh: (fresh, Counters()))


def push(store, gradient, lr=1.0):
    return store.push("agent", {"net": np.broadcast_to(np.float32(gradient), 5)}, {"net": lr})


@pytest.mark.parametrize("shards", [1, 2, 7])
def test_sharding_changes_nothing(shards):
    store = chief_of(declare(tau=0.25), [None] * shards)
    pulled = push(store, [2, 4, 6, 8, 10], lr=0.5)
    assert pulled["net"].tolist() == [-1, -2, -3, -4, -5]
    assert pulled["net.target"].tolist() == [-0.25, -0.5, -0.75, -1, -1.25]
    assert store.snapshot()["agent"]["net"].tolist() == [-1, -2, -3, -4, -5]


@pytest.mark.parametrize(
    ("optimizer", "weights"),
    [
        # Adam's corrected mean and mean square are 2 and 4, and then 2/3 and 12/7.
        ("adam", [-1, -1 - (2 / 3) / (12 / 7) ** 0.5]),
        ("rmsprop", [-2, -2]),  # the mean square is 1 after the first step
    ],
)
def test_optimisers_by_hand(optimizer, weights):
    store = chief_of(declare(optimizer), [None])
    assert [push(store, gradient)["net"][0] for gradient in (2, 0)] == pytest.approx(weights)


@pytest.mark.parametrize("shards", [1, 3])
def test_a_publication_replaces_every_value(shards):
    store = chief_of(declare("adam", tau=0.5), [None] * shards)
    values = store.read("agent")
    new = {key: a + 1 + np.arange(a.size).reshape(a.shape) for key, a in values.items()}
    store.publish("agent", new)
    assert all(np.array_equal(a, new[key]) for key, a in store.snapshot()["agent"].items())
    assert store.read("agent", Op.POLICY).keys() == {"net", "updates"}


@pytest.fixture
def refusals(monkeypatch):
    """Stands in for a server's refusals: each kind of request put here aborts one call."""
    waiting, run = [], tf.compat.v1.Session.run

    def refusing(*args, **kwargs):
        if waiting:
            words = f"The same {waiting.pop()} request was received twice."
            raise tf.errors.AbortedError(None, None, words)
        return run(*args, **kwargs)

    monkeypatch.setattr(tf.compat.v1.Session, "run", refusing)
    return waiting


def test_a_call_that_is_mistaken_for_a_repeat_is_sent_again_and_counts_once(refusals):
    store = chief_of(declare(), [None])
    refusals += ["RunGraph (Worker)"] * 2
    store.count(Counters(env_steps=3))
    assert push(store, -1)["net"][0] == 1
    refusals.append("RunGraph (Worker)")
    assert store.snapshot()["agent"]["net"][0] == 1
    assert store.counters.env_steps == 3 and not refusals


def test_a_call_that_may_have_run_is_not_sent_again_and_the_error_says_why(refusals):
    store = chief_of(declare(), [None])
    refusals.append("RunStep (Master)")
    with pytest.raises(ServerLost, match="RunStep"):
        push(store, -1)


@pytest.mark.thorough
def test_a_real_server_takes_a_quarter_of_a_million_calls_once_each(real_servers):
    """About five of them are mistaken for repeats."""
    addresses, opened = real_servers
    store = chief_of(declare(), addresses[:1])
    opened.append(store)
    for _ in range(250_000):
        pulled = push(store, -1)
    assert pulled["net"][0] == 250_000


def test_four_clients_of_real_servers_lose_nothing_and_snapshots_agree(real_servers):
    addresses, opened = real_servers
    declared = declare()
    chief = chief_of(declared, addresses)
    clients = [Store(declared, addresses, 1) for _ in range(4)]
    opened += [chief, *clients]

    def work(index):
        store = clients[index]
        for _ in range(1000):
            store.count(Counters(env_steps=1))
            store.post({"from": index})
            push(store, -1)
        store.observe("seen", Moments.of(np.array([[index]])))
        store.sync()

    stamps = []
    with ThreadPoolExecutor(4) as pool:
        working = [pool.submit(work, index) for index in range(4)]
        while not all(future.done() for future in working):
            assert chief.snapshot()["agent"]["net"][0] == chief.counters.env_steps
            stamps += [step for step, _ in chief.messages()]
        for future in working:
            future.result()
    stamps += [step for step, _ in chief.messages()]
    assert stamps == list(range(1, 4001))

    second_chief = chief_of(declared, addresses)  # must not initialise again
    opened.append(second_chief)
    final = second_chief.snapshot()
    assert second_chief.counters.env_steps == 4000
    assert final["agent"]["net"].tolist() == [4000] * 5
    assert [float(final["seen"][key].sum()) for key in Moments._fields] == pytest.approx(
        [4, 1.5, 5]
    )
