"""Queues of experience: their items as the bytes that a server holds, and its calls on them."""

import json
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from rl_suite.data.alignment import aligned_copy
from rl_suite.networks.torso import Tensors
from rl_suite.runtime.ps.calls import Call, Define, Op, Variables, after, read
from rl_suite.specs import Arrays

PART_BYTES = 16 << 20
"""Of the items in one call, unless one is larger. A call's bytes are copied several times."""

UNBOUNDED = -1
"""Each queue's own capacity. A full queue would block its writer, which holds the lock."""

LONGEST_HEADER = 1 << 16


def rows_in_a_part(row_bytes: float) -> int:
    return max(int(PART_BYTES // row_bytes), 1)


def pack_in_parts(items: Arrays) -> Iterator[np.ndarray]:
    count = len(next(iter(items.values())))
    size = rows_in_a_part(sum(part[:1].nbytes for part in items.values()) or 1)
    for start in range(0, count, size):
        yield pack({key: part[start : start + size] for key, part in items.items()})


def pack(items: Arrays) -> np.ndarray:
    """Bytes of [rows, size]. Each row is a line that gives its layout, and then its numbers."""
    fields = [(key, part.dtype.str, part.shape[1:]) for key, part in items.items()]
    header = json.dumps(fields).encode() + b"\n"
    rows = np.empty(len(next(iter(items.values()))), _layout(header))
    rows["\n"] = header
    for key, part in items.items():
        rows[key] = part
    return rows.view(np.uint8).reshape(len(rows), -1)


def unpack(packed: np.ndarray) -> Arrays:
    """Copies, which outlast `packed`."""
    if not len(packed):
        return {}
    layout = _layout(packed[0, :LONGEST_HEADER].tobytes().partition(b"\n")[0] + b"\n")
    rows = packed.view(layout)[:, 0]
    return {key: aligned_copy(rows[key]) for key in (layout.names or ())[1:]}


def add_queue(define: Define, name: str, totals: Variables) -> None:
    """Neither end ever blocks in the queue itself or times out, so no item can be lost."""
    queue = tf.queue.FIFOQueue(UNBOUNDED, [tf.string], [[]], shared_name=f"{name}.queue")
    topics = {key: f"{name}.{key}" for key in totals}

    def count(key: str, amount: tf.Tensor) -> tf.Tensor:
        return tf.identity(totals[key].assign_add(tf.cast(amount, tf.int64)))

    def length() -> tf.Tensor:
        return tf.cast(queue.size(), tf.int64)

    def room(call: Call, due: tf.Tensor) -> Tensors:
        """There is room for a put once `taken` has reached what it was told is `due`."""
        call.wait(topics["taken"], totals["taken"], due)
        return call.locked(lambda: read(totals, ["taken"]))

    @define(Op.PUT)
    def put_items(call: Call) -> None:
        items, capacity = call.given("items", tf.string, [None]), call.given("capacity")
        if call.memory:
            items = call.memory.inbound_rows(items, call.given("rows"), call.given("size"))

        def put() -> Tensors:
            due = after(
                [queue.enqueue_many([items])], lambda: totals["taken"] + length() - capacity
            )
            return {"put": count("put", tf.size(items)), "due": due}

        placed = call.locked(put)
        call.notify(topics["put"], placed["put"], tf.size(items) > 0)
        call.answer(placed | room(call, placed["due"]))

    @define(Op.ROOM)
    def wait_for_room(call: Call) -> None:
        call.answer(room(call, call.given("due")))

    @define(Op.TAKE)
    def take_items(call: Call) -> None:
        least, most = call.given("least"), call.given("most")

        def take() -> Tensors:
            waiting = length()
            amount = tf.cast(waiting >= least, tf.int64) * tf.minimum(waiting, most)
            found = {"items": queue.dequeue_many(tf.cast(amount, tf.int32)), "waiting": waiting}
            return found | {"taken": count("taken", amount)}

        enough = call.locked(lambda: {"put": totals["put"] + least - length()})
        call.wait(topics["put"], totals["put"], enough["put"])
        found = call.locked(take)
        call.notify(topics["taken"], found["taken"], tf.size(found["items"]) > 0)
        call.answer(found | (call.memory.outbound_rows(found["items"]) if call.memory else {}))


def _layout(header: bytes) -> np.dtype:
    fields = ((key, kind, tuple(shape)) for key, kind, shape in json.loads(header))
    return np.dtype([("\n", f"S{len(header)}"), *fields])
