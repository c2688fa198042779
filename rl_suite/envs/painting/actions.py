"""The choices that a painter has, and the marks that they make."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rl_suite.envs.painting.marks import Mark, Point, Stamp, Stroke
from rl_suite.schemas.painting import PaintingSettings, StrokeSettings
from rl_suite.specs import Argument, Call

ACTION = "stroke"
"""The key of the action."""

CANVAS, TARGET = "canvas", "target"
"""The keys of the observed pictures."""

START = "start"
"""The argument of a stroke that need not begin at the pen."""


class Actions:
    """The action space of some settings, and the meaning of each action in it."""

    functions: tuple[str, ...]

    def __init__(self, settings: PaintingSettings) -> None:
        self.home: Point = (settings.size / 2, settings.size / 2)
        """Where the pen starts."""
        if isinstance(settings, StrokeSettings):
            self.functions = ("jump", "draw") if settings.jumps else ("draw",)
            points: tuple[str, ...] = ("end", "control") if settings.curves else ("end",)
            if settings.free_starts:
                self.functions, points = ("skip", "draw"), (START, *points)
            options = {"pressure": settings.pressures} | _sizes_and_inks(settings)
        else:
            self.functions = ("skip", "circle", "square")
            points, options = ("end",), _sizes_and_inks(settings)

        grid = settings.grid
        centres = [(index + 0.5) * settings.size / grid for index in range(grid)]
        cells = [(x, y) for y in centres for x in centres]
        choices = {name: levels for name, levels in options.items() if len(levels) > 1}
        self._fixed = {name: levels[0] for name, levels in options.items() if len(levels) == 1}
        self._levels: dict[str, list[Any]] = {**dict.fromkeys(points, cells), **choices}
        if settings.eyedropper and START in points:  # the best place depends much on the size
            self._levels = choices | self._levels

        arguments = tuple(
            Argument(name, (grid, grid), image=CANVAS)
            if name in points
            else Argument(name, (len(levels),))
            for name, levels in self._levels.items()
        )
        partial = {"skip": (), "jump": (0,)}
        everything = tuple(range(len(arguments)))
        self.call = Call(arguments, tuple(partial.get(name, everything) for name in self.functions))

    def decode(self, action: Sequence[int], pen: Point) -> tuple[Mark | None, Point]:
        """The mark that an action makes, if any, and where it leaves the pen."""
        function = self.functions[action[0]]
        if function == "skip":
            return None, pen
        if function == "jump":
            return None, self._levels["end"][action[1]]
        chosen: dict[str, Any] = dict(self._fixed)
        for (name, levels), choice in zip(self._levels.items(), action[1:], strict=True):
            chosen[name] = levels[choice]
        start, end = chosen.get(START, pen), chosen["end"]
        grey = chosen.get("grey")
        ink = (chosen["red"], chosen["green"], chosen["blue"]) if grey is None else (grey,) * 3
        if function != "draw":
            return Stamp(function == "circle", end, chosen["size"], ink), end
        control = chosen.get("control") or ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2)
        return Stroke(start, control, end, chosen["size"], chosen["pressure"], ink), end

    def marks(self, episode: np.ndarray) -> list[Mark]:
        """What one episode's actions, [steps, 1 + arguments], paint, in order."""
        marks, pen = [], self.home
        for action in episode.tolist():
            mark, pen = self.decode(action, pen)
            if mark:
                marks.append(mark)
        return marks

    def uniform(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The actions of a painter who chooses blindly: int32 [count, 1 + arguments]."""
        sizes = self.call.sizes
        return rng.integers(sizes, size=(count, len(sizes)), dtype=np.int32)


def _sizes_and_inks(settings: PaintingSettings) -> dict[str, list[Any]]:
    sizes = {"size": [share * settings.size for share in settings.brush_sizes]}
    levels = [0] if settings.eyedropper else ink_levels(settings)
    return sizes | dict.fromkeys(("red", "green", "blue") if settings.colour else ("grey",), levels)


def ink_levels(settings: PaintingSettings) -> list[int]:
    """What each channel of an ink may be."""
    shares = np.linspace(0, 1, settings.colour_levels) if settings.colour else settings.greys
    return [round(255 * share) for share in shares]
