"""Long vectors through shared memory, with real servers."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import pytest
from harness import ENDLESS, launcher, pid_of, rows_with, wait_for
from test_store import chief_of

from rl_suite.networks.flat import FlatWeights
from rl_suite.runs.directory import Run
from rl_suite.runtime.ps.shared_memory import SHORTEST, MemoryHandle
from rl_suite.runtime.ps.store import Store
from rl_suite.schemas.algos import OptimizerSettings
from rl_suite.training.shared import SharedWeights

SIZE = SHORTEST + 3


def declare(quorum=None):
    layer = keras.layers.Dense(1, kernel_initializer="zeros")
    layer.build((None, SIZE - 1))
    adam = OptimizerSettings(name="adam", momentum=0.5, decay=0.75, epsilon=0.1)
    return {"agent": SharedWeights({"net": FlatWeights(layer)}, adam, 0.25, quorum)}


def connect(server_process, declared, clients=1, shards=2):
    _, published, opened = server_process
    handles = {
        address: MemoryHandle(*each[:3]) for address, each in list(published.items())[:shards]
    }
    opened.append(chief_of(declared, list(handles)))
    opened += [Store(declared, list(handles), 1, handles=handles) for _ in range(clients)]
    return opened[-clients:]


def step(seed):
    return {"net": np.random.default_rng(seed).random(SIZE, "f")}, {"net": 0.5}


def mapped(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("memfd:rl_suite")


def test_pushes_give_what_they_do_in_one_process(server_process):
    declared = declare()
    (sharing,), plain = connect(server_process, declared, shards=1), chief_of(declared, [None])
    answers = []
    for store in (sharing, plain):
        before = store.read("agent")
        pushed = [store.push("agent", *step(seed)) for seed in range(2)]
        answers.append([before, *pushed, store.read("agent")])
    np.testing.assert_equal(*answers)  # early answers too, which later ones must not overwrite
    assert mapped(server_process[0]) == 1
    with pytest.raises(ValueError, match="Expected 32,771 numbers"):
        sharing.push("agent", {"net": np.ones(2, "f")}, {"net": 0.5})


def test_a_publication_outlasts_the_memory_that_carried_it(server_process):
    (store,) = connect(server_process, declare(), shards=1)
    values = store.read("agent") | {"net": np.ones(SIZE, "f")}
    store.publish("agent", values)
    store._connections[0].shared_memory._vectors._bytes[:] = 7  # as a killed call might
    assert (store.read("agent")["net"] == 1).all()


def test_a_quorum_keeps_a_gradient_whose_memory_is_used_again(server_process):
    declared = declare(quorum=3)
    (sharing,), plain = connect(server_process, declared), chief_of(declared, [None, None])
    found, expected = (
        [store.offer("agent", *step(seed), seed // 3, 1) for seed in range(6)]
        for store in (sharing, plain)
    )
    assert [answer is None for answer in found] == [True, True, False] * 2
    np.testing.assert_equal(found, expected)


def test_workers_at_once_get_whole_vectors_and_the_dead_are_forgotten(server_process):
    pid, _, opened = server_process
    ones = {"net": np.ones(SIZE, "f")}

    def work(store):
        halves = (
            np.split(store.push("agent", ones, {"net": 0.5})["net"], [SIZE // 2]) for _ in "x" * 50
        )
        return max(np.ptp(half) for pair in halves for half in pair)

    with ThreadPoolExecutor(3) as pool:
        assert max(pool.map(work, connect(server_process, declare(), clients=3))) < 1e-4
    assert mapped(pid) == 6
    while opened:
        opened.pop().close()
    gc.collect()
    assert connect(server_process, declare())[0].read("agent")["updates"] == 150
    assert mapped(pid) <= 4  # TensorFlow lets go of its last view of each a call later


def test_a_server_whose_memory_is_hidden_gets_vectors_in_the_call(server_process):
    pid, published, _ = server_process
    for handle in published.values():
        handle[2] = f"/proc/{pid}/fd/0 another-name"
    (store,) = connect(server_process, declare())
    assert (store.push("agent", *step(0))["net"] <= 0).all()
    assert (store.read("agent")["updates"], mapped(pid)) == (1, 0)


# Stand-ins: a Python that was built against an old C library, and a C library that is old too.
WITHOUT_MEMFD = """
import ctypes, os
for name in ("memfd_create", "pidfd_open", "copy_file_range", "splice", "eventfd", "getrandom"):
    vars(os).pop(name, None)
if os.environ["ALSO_IN_LIBC"] == "True":
    ctypes.CDLL.memfd_create = None
"""


@pytest.mark.slow
@pytest.mark.parametrize("also_in_libc", [False, True])
@pytest.mark.usually("True")
def test_a_cluster_shares_memory_without_memfd_create(also_in_libc, monkeypatch):
    Path("sitecustomize.py").write_text(WITHOUT_MEMFD)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    monkeypatch.setenv("ALSO_IN_LIBC", str(also_in_libc))
    run = Run("run")
    with launcher(*ENDLESS, "network.hidden=[256,256]") as started:
        wait_for(lambda: run.env_steps or started.poll() is not None)
        assert run.state == "running", started.stdout.read()
        files = Path(f"/proc/{pid_of(run, 'worker')}/fd").iterdir()
        shared = [file for file in files if "rl_suite-" in os.path.realpath(file)]
        assert {file.stat().st_mode & 0o777 for file in shared} == {0o600}
        assert {file.stat().st_nlink for file in shared} == {0}
        assert {"memfd" in os.readlink(file) for file in shared} == {not also_in_libc}


def test_a_run_s_workers_use_it_and_record_where_their_time_goes():
    run = Run("run")
    with launcher(*ENDLESS, "network.hidden=[256,256]"):
        row = wait_for(lambda: rows_with(run, "system/cores/acting"))[0]
        wait_for(lambda: mapped(pid_of(run, "ps")) == 2)
    for phase in ("environment", "acting", "gradient", "exchange"):
        assert row[f"system/cores/{phase}"] > 0
