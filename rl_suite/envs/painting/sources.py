"""Finds the files under a user's path, and the pictures in each file."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from rl_suite.envs.painting.arrays import read_arrays
from rl_suite.envs.painting.fitting import Unreadable, read_pages, to_bytes, value_range
from rl_suite.errors import Refusal

MAX_CHANNELS = 4


def files_under(root: Path) -> list[Path]:
    """`root` if it is a file, or else all below it, in order. Hidden folders are not entered,
    nor are runs, whose pictures show held-out targets and training ones alike."""
    try:
        root.stat()
    except OSError as error:
        raise Refusal(f"Cannot read env.path={root}: {error.strerror}.") from None
    if not root.is_dir():
        return [root]
    files: list[Path] = []
    entered = set()

    def leave_for_the_reader(error: OSError) -> None:
        files.append(Path(error.filename))

    for folder, folders, names in os.walk(root, onerror=leave_for_the_reader, followlinks=True):
        is_run = {"config.yaml", "spaces.json"} <= set(names)
        if (real := os.path.realpath(folder)) in entered or is_run:  # links may form a loop
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += (Path(folder, name) for name in sorted(names))
    return files


def pictures_in(path: Path, size: int) -> Iterator[Image.Image]:
    """The 8-bit pictures of one file. A later page may be `Unreadable` when the first was not."""
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        raise Unreadable("it is not a file that can be opened")
    if (arrays := read_arrays(path)) is None:
        yield from read_pages(path, size)
        return
    stacks = [stack for array in arrays.values() if (stack := _as_stack(array)) is not None]
    if not stacks:
        held = " and ".join(f"an array of {list(array.shape)}" for array in arrays.values())
        raise Unreadable(
            f"it holds {held or 'no array of plain numbers (pickles are never loaded)'}, "
            "where pictures are [count, height, width], with or without channels"
        )
    ranges = [value_range(stack) for stack in stacks]
    for stack, (black, white) in zip(stacks, ranges, strict=True):
        for values in stack:
            yield Image.fromarray(to_bytes(values, black, white))


def _as_stack(array: np.ndarray) -> np.ndarray | None:
    """[count, height, width] or [count, height, width, 2 to 4], if the array has pictures."""
    if array.ndim not in (3, 4) or not array.size:
        return None
    if array.ndim == 3:
        # So thin a stack is one picture with channels.
        return _as_stack(array[None]) if array.shape[2] <= MAX_CHANNELS else array
    if array.shape[3] > MAX_CHANNELS:
        array = np.moveaxis(array, 1, 3)
    if array.shape[3] > MAX_CHANNELS:
        return None
    return array[..., 0] if array.shape[3] == 1 else array
