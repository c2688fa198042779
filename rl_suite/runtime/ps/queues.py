"""A client's side of the bounded queues on the first shard. It yields where others would block."""

import json
from collections.abc import Generator

import numpy as np

from rl_suite.runtime.ps.store import Store
from rl_suite.specs import Arrays


def put(store: Store, name: str, items: Arrays, capacity: int) -> Generator[None, None, None]:
    """Adds each row of `items` as there is room for it."""
    waiting = pack(items)
    offered = len(waiting)
    while waiting:
        answer = store.control(
            f"put {name}", items=np.array(waiting[:offered], object), capacity=capacity
        )
        waiting, offered = waiting[answer["accepted"] :], answer["room"]
        if waiting and not offered:
            yield


def take(store: Store, name: str, count: int) -> Generator[None, None, tuple[Arrays, int]]:
    """The oldest `count` items, and how many were waiting."""
    while not len((answer := store.control(f"take {name}", count=count))["items"]):
        yield
    return unpack(answer["items"].tolist()), int(answer["waiting"])


def drain(store: Store, name: str, count: int) -> Arrays:
    """The oldest items, up to `count`. Empty if none is waiting."""
    items = store.control(f"drain {name}", count=count)["items"].tolist()
    return unpack(items) if items else {}


def pack(items: Arrays) -> list[bytes]:
    """Each row as a line that gives its layout, and then its bytes."""
    layout = [(key, part.dtype.str, part.shape[1:]) for key, part in items.items()]
    header = json.dumps(layout).encode() + b"\n"
    rows = zip(*items.values(), strict=True)
    return [b"".join([header, *(part.tobytes() for part in row)]) for row in rows]


def unpack(packed: list[bytes]) -> Arrays:
    header = packed[0][: packed[0].index(b"\n") + 1]
    layout = np.dtype([(key, kind, tuple(shape)) for key, kind, shape in json.loads(header)])
    rows = np.frombuffer(b"".join(item[len(header) :] for item in packed), layout)
    return {key: rows[key].copy() for key in layout.names or ()}
