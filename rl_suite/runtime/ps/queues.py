"""The items of a queue, as the bytes that a server holds."""

import json
from collections.abc import Iterator

import numpy as np

from rl_suite.specs import Arrays

PART_BYTES = 16 << 20
"""Of the items in one call, unless one is larger. A call's bytes are copied several times."""


def rows_in_a_part(row_bytes: float) -> int:
    return max(int(PART_BYTES // row_bytes), 1)


def pack_in_parts(items: Arrays) -> Iterator[list[bytes]]:
    count = len(next(iter(items.values())))
    size = rows_in_a_part(sum(part[:1].nbytes for part in items.values()) or 1)
    for start in range(0, count, size):
        yield pack({key: part[start : start + size] for key, part in items.items()})


def pack(items: Arrays) -> list[bytes]:
    """Each row as a line that gives its layout, and then its bytes."""
    layout = [(key, part.dtype.str, part.shape[1:]) for key, part in items.items()]
    header = json.dumps(layout).encode() + b"\n"
    rows = zip(*items.values(), strict=True)
    return [b"".join([header, *(part.tobytes() for part in row)]) for row in rows]


def unpack(packed: list[bytes]) -> Arrays:
    if not packed:
        return {}
    header = packed[0][: packed[0].index(b"\n") + 1]
    layout = np.dtype([(key, kind, tuple(shape)) for key, kind, shape in json.loads(header)])
    rows = np.frombuffer(b"".join(item[len(header) :] for item in packed), layout)
    return {key: rows[key].copy() for key in layout.names or ()}
