"""The default brush: round, even and anti-aliased, drawn by Anti-Grain Geometry (aggdraw)."""

import aggdraw
import numpy as np

from rl_suite.envs.painting.actions import ink_levels
from rl_suite.envs.painting.marks import Mark, Stamp, Stroke
from rl_suite.schemas.painting import PaintingSettings

_NO_OUTLINE = aggdraw.Pen("black", 0)
"""Given no pen at all, aggdraw swells a filled shape by a quarter of a pixel."""


def blank_canvas(settings: PaintingSettings) -> np.ndarray:
    return np.full(settings.shape, settings.paper[: settings.shape[2]], np.uint8)


class SmoothBrush:
    """Pressure is the opacity of a whole stroke, however often it covers a pixel."""

    def paint(self, canvas: np.ndarray, mark: Mark) -> None:
        """Changes `canvas`, uint8 [height, width, channels]. Nothing carries over between marks."""
        height, width, channels = canvas.shape
        self._surface = aggdraw.Draw("L" if channels == 1 else "RGB", (width, height))
        self._surface.frombytes(canvas.tobytes())
        # A chord strays from its arc by the inverse square of their number.
        self._segments = round(1.5 * max(height, width) ** 0.5)
        if isinstance(mark, Stamp):
            self._stamp(mark)
        else:
            self._stroke(mark)
        painted = np.frombuffer(self._surface.tobytes(), np.uint8).reshape(canvas.shape)
        if isinstance(mark, Stroke) and mark.pressure < 1:
            new = np.uint16(round(256 * mark.pressure))
            painted = (painted * new + canvas * (256 - new) + 128) >> 8
        canvas[:] = painted

    def close(self) -> None:
        """The surface is freed with this object."""

    def _stamp(self, stamp: Stamp) -> None:
        fill = self._surface.ellipse if stamp.is_round else self._surface.rectangle
        fill(stamp.box, _NO_OUTLINE, aggdraw.Brush(stamp.ink))

    def _stroke(self, stroke: Stroke) -> None:
        # aggdraw has only square ends and pointed joins, so discs round the ends and the turn.
        turn, ends = stroke.turn(), {stroke.start, stroke.end}
        if 0 < turn < 1:
            before = max(2, round(self._segments * turn))
            after = max(2, self._segments - before)
            lines = [stroke.trace(0, turn, before), stroke.trace(turn, 1, after)]
            ends.add((lines[1][0], lines[1][1]))
        else:
            lines = [stroke.trace(0, 1, self._segments)]
        pen = aggdraw.Pen(stroke.ink, stroke.width)
        for line in lines:
            self._surface.line(line, pen)
        for centre in ends:
            self._stamp(Stamp(True, centre, stroke.width, stroke.ink))


class Eyedropper:
    """Chooses each mark's ink from the target, so that the painter chooses only its shape."""

    def __init__(self, settings: PaintingSettings) -> None:
        levels = np.array(ink_levels(settings))
        self._nearest = levels[np.abs(np.arange(256)[:, None] - levels).argmin(axis=1)]

    def dipped(self, mark: Mark, target: np.ndarray) -> Mark:
        """With the ink that is nearest to the mean of `target` under it."""
        covered = np.zeros((*target.shape[:2], 1), np.uint8)
        SmoothBrush().paint(covered, mark._replace(ink=(255, 255, 255)))
        weights = covered.ravel().astype(np.float32)
        mean = weights @ target.reshape(len(weights), -1) / max(weights.sum(), 1)
        red, green, blue = np.resize(self._nearest[mean.round().astype(int)], 3).tolist()
        return mark._replace(ink=(red, green, blue))
