"""The items of a queue, as the bytes that a server holds."""

import json

import numpy as np

from rl_suite.specs import Arrays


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
