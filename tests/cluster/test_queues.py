import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis.extra import numpy as arrays
from test_store import chief_of

from rl_suite.runtime.ps.queues import pack, pack_in_parts, unpack
from rl_suite.runtime.ps.store import Store
from rl_suite.training.shared import SharedQueue

DECLARED = {"work": SharedQueue(batch=4)}


def finish(waiting):
    try:
        while True:
            next(waiting)
            time.sleep(0.001)
    except StopIteration as end:
        return end.value


def take(store, name, count):
    while not (found := store.take(name, least=count, most=count))[0]:
        yield
    return found


@given(arrays.arrays(arrays.integer_dtypes(endianness="="), arrays.array_shapes(max_dims=4)))
def test_items_travel_unchanged(array):
    items = {"a\nb": array, "empty": np.zeros((len(array), 0), "f"), "zeros": 0 * array}
    found = unpack(pack(items))
    assert all(found[k].dtype == v.dtype and np.array_equal(found[k], v) for k, v in items.items())


def test_a_full_queue_holds_its_producer_back_and_a_short_one_its_consumer():
    store = chief_of(DECLARED, [None])
    putting = store.put("work", {"n": np.arange(9)}, capacity=5)
    assert [next(putting, "done") for _ in range(3)] == [None] * 3
    batch, waiting = finish(take(store, "work", 4))
    assert (batch["n"].tolist(), waiting) == ([0, 1, 2, 3], 9)
    assert next(putting, "done") == "done"
    assert finish(take(store, "work", 4))[0]["n"].tolist() == [4, 5, 6, 7]
    assert next(take(store, "work", 4), "done") is None
    assert store.snapshot()["work"] == {"put": 9, "taken": 8}
    assert store.take("work", least=1, most=4)[0]["n"].tolist() == [8]
    assert (DECLARED["work"].capacity(2), DECLARED["work"].capacity(7)) == (20, 28)


def test_no_item_is_lost_or_repeated_between_clients_of_a_real_server(real_servers):
    (*addresses, _), opened = real_servers
    opened += [chief_of(DECLARED, addresses), *(Store(DECLARED, addresses, 1) for _ in range(3))]

    def produce(index):
        for numbers in np.arange(300).reshape(-1, 3):
            finish(opened[1 + index].put("work", {"n": numbers, "by": np.full(3, index)}, 8))

    with ThreadPoolExecutor(3) as pool:
        pool.map(produce, range(3))
        batches, depths = zip(
            *(finish(take(opened[0], "work", 4)) for _ in range(225)), strict=True
        )
    numbers, by = (np.concatenate([batch[key] for batch in batches]) for key in ("n", "by"))
    assert all(numbers[by == index].tolist() == list(range(300)) for index in range(3))
    assert max(depths) <= 8 + 3 * 3  # each producer waits with its last put on the queue


def test_large_rows_travel_in_parts_that_add_up():
    rows = {"seen": np.arange(5 * 1_500_000, dtype="f").reshape(5, -1), "number": np.arange(5)}
    parts = [*map(unpack, pack_in_parts(rows))]
    assert [part["number"].tolist() for part in parts] == [[0, 1], [2, 3], [4]]
    assert np.array_equal(np.concatenate([part["seen"] for part in parts]), rows["seen"])
