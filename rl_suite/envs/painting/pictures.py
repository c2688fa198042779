"""Lays out targets and canvases for people to look at."""

import math
from collections.abc import Sequence

import numpy as np

MAX_FRAMES = 64
MARGIN = 2
BACKDROP = (70, 110, 160)
"""Neither black nor white, so that the edges of any canvas show."""


def grid_picture(
    targets: np.ndarray | None, canvases: np.ndarray, columns: int | None = None, scale: int = 1
) -> np.ndarray:
    """Each canvas to the right of its target, or alone: uint8 [height, width, 3].

    Args:
        targets, canvases: uint8 [count, size, size, channels].
        columns: how many pairs make a row. By default the picture is roughly square.
        scale: how many pixels a side each of a canvas's becomes.
    """
    count, size = canvases.shape[:2]
    batches = [canvases] if targets is None else [targets, canvases]
    columns = min(count, columns or math.ceil(math.sqrt(count / len(batches))))
    height = size + 2 * MARGIN
    width = len(batches) * (size + 1) - 1 + 2 * MARGIN
    picture = np.full((math.ceil(count / columns) * height, columns * width, 3), BACKDROP, np.uint8)
    for index, cell in enumerate(zip(*batches, strict=True)):
        row, column = divmod(index, columns)
        for place, part in enumerate(cell):
            top, left = row * height + MARGIN, column * width + MARGIN + place * (size + 1)
            picture[top : top + size, left : left + size] = part
    return picture.repeat(scale, axis=0).repeat(scale, axis=1)


def animation_frames(
    targets: np.ndarray | None,
    history: Sequence[np.ndarray] | np.ndarray,
    columns: int | None = None,
    scale: int = 1,
) -> np.ndarray:
    """Grid pictures of evenly spaced batches of `history`: uint8 [frames, height, width, 3]."""
    moments = np.linspace(0, len(history) - 1, min(len(history), MAX_FRAMES)).round().astype(int)
    return np.stack([grid_picture(targets, history[at], columns, scale) for at in moments])
