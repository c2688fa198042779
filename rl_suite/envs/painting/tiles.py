"""Paints a picture of any size with a painter of small squares: coarse to fine, tile by tile.

Each level has twice the pixels a side of the one before, and starts from its marks. Tiles overlap,
and their marks are painted whole on one canvas, so there are no seams. A painter cannot see beyond
its tile, so a mark is kept only if it brings the whole canvas nearer to the picture.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

from rl_suite.envs.painting.actions import Actions
from rl_suite.envs.painting.base import observed, pixel_error
from rl_suite.envs.painting.brush import Eyedropper, SmoothBrush
from rl_suite.envs.painting.fitting import scaled_size
from rl_suite.envs.painting.marks import Mark, Point, moved, window_of
from rl_suite.schemas.painting import PaintingSettings
from rl_suite.specs import Arrays

AT_ONCE = 16
"""Tiles in a batch. The painter is compiled for one size, so a short batch repeats its tiles."""

STRIDE = 0.75
"""The most that lies between two tiles' corners, as a share of their side."""

LEAST_GAIN = 1e-6
"""In a tile's pixel error. A mark that gains less cannot be seen."""


def side_at(level: int, settings: PaintingSettings) -> int:
    """The picture's longer side in pixels. Level 1 is one tile."""
    return settings.size << (level - 1)


def paint_in_tiles(
    picture: Image.Image,
    detail: int,
    settings: PaintingSettings,
    act: Callable[[Arrays, np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Iterator[Mark]:
    """The marks of `detail` levels in order, measured in the picture's own pixels.

    Args:
        act: the painter's choices, from an observation and whether it starts an episode.
    """
    marks: list[Mark] = []
    for level in range(1, detail + 1):
        size = scaled_size(picture.size, side_at(level, settings))
        target = np.atleast_3d(np.asarray(picture.resize(size, Image.Resampling.BICUBIC)))
        scale = max(size) / max(picture.size)
        canvas = blank_like(target, settings)
        for mark in marks:
            draw(canvas, moved(mark, scale))
        corners = rng.permutation([*itertools.product(*(_starts(n, settings.size) for n in size))])
        for first in range(0, len(corners), AT_ONCE):
            batch = corners[first : first + AT_ONCE].tolist()
            for mark in _paint_tiles(canvas, target, batch, settings, act):
                marks.append(moved(mark, 1 / scale))
                yield marks[-1]


def blank_like(picture: np.ndarray, settings: PaintingSettings) -> np.ndarray:
    return np.full_like(picture, settings.paper[: picture.shape[2]])


def draw(canvas: np.ndarray, mark: Mark) -> None:
    """As the brush does, at a cost that follows the mark's size and not the canvas's."""
    window, within = window_of(mark)
    if canvas[window].size:
        SmoothBrush().paint(canvas[window], within)


def _starts(length: int, side: int) -> list[int]:
    spare = max(length - side, 0)
    return np.linspace(0, spare, math.ceil(spare / (STRIDE * side)) + 1).astype(int).tolist()


def _paint_tiles(
    canvas: np.ndarray,
    target: np.ndarray,
    corners: list[list[int]],
    settings: PaintingSettings,
    act: Callable[[Arrays, np.ndarray], np.ndarray],
) -> Iterator[Mark]:
    """One episode on each tile."""
    side, actions = settings.size, Actions(settings)
    eyedropper = Eyedropper(settings) if settings.eyedropper else None
    repeated = itertools.islice(itertools.cycle(corners), AT_ONCE)
    tiles = [np.s_[y : y + side, x : x + side] for x, y in repeated]
    height, width, _ = target[tiles[0]].shape
    # What a tile has beyond a narrow picture looks finished.
    margins = ((0, 0), (0, side - height), (0, side - width), (0, 0))
    targets = np.pad([target[tile] for tile in tiles], margins, "edge")
    pens: list[Point] = [actions.home] * AT_ONCE
    for left in range(settings.strokes, 0, -1):
        canvases = targets.copy()
        canvases[:, :height, :width] = [canvas[tile] for tile in tiles]
        seen = observed(canvases, targets, pens, left, settings)
        choices = act(seen, np.full(AT_ONCE, left == settings.strokes)).tolist()
        for index, (x, y) in enumerate(corners):
            mark, pens[index] = actions.decode(choices[index], pens[index])
            if not mark:
                continue
            window, within = window_of(mark := moved(mark, 1, (x, y)))
            if not (before := canvas[window]).size:
                continue
            if eyedropper:
                within = eyedropper.dipped(within, target[window])
            SmoothBrush().paint(after := before.copy(), within)
            gain = pixel_error(before, target[window]) - pixel_error(after, target[window])
            if gain * before[..., 0].size > LEAST_GAIN * side**2:
                canvas[window] = after
                yield mark._replace(ink=within.ink)
