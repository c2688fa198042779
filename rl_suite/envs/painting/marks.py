"""What an action leaves on a canvas. Lengths are in pixels, from its top left corner."""

import math
from typing import NamedTuple, TypeAlias

from rl_suite.schemas.painting import Colour

Point: TypeAlias = tuple[float, float]


class Stroke(NamedTuple):
    """A quadratic Bezier curve."""

    start: Point
    control: Point
    end: Point
    width: float
    pressure: float
    ink: Colour

    def trace(self, first: float, last: float, segments: int) -> list[float]:
        """x, y, x, y... at even steps of the curve's parameter, which runs from 0 to 1."""
        (x0, y0), (x1, y1), (x2, y2) = self.start, self.control, self.end
        coordinates = []
        for index in range(segments + 1):
            t = first + (last - first) * index / segments
            a, b, c = (1 - t) * (1 - t), 2 * t * (1 - t), t * t
            coordinates += [a * x0 + b * x1 + c * x2, a * y0 + b * y1 + c * y2]
        return coordinates

    def turn(self) -> float:
        """The parameter at which the curve bends most sharply. It may lie outside 0 to 1."""
        (x0, y0), (x1, y1), (x2, y2) = self.start, self.control, self.end
        bend_x, bend_y = x0 - 2 * x1 + x2, y0 - 2 * y1 + y2
        bend = bend_x * bend_x + bend_y * bend_y
        return ((x0 - x1) * bend_x + (y0 - y1) * bend_y) / bend if bend else 0.0


class Stamp(NamedTuple):
    """A filled circle or square."""

    is_round: bool
    centre: Point
    width: float
    ink: Colour

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        (x, y), half = self.centre, self.width / 2
        return (x - half, y - half, x + half, y + half)


Mark: TypeAlias = Stroke | Stamp


def moved(mark: Mark, scale: float, shift: Point = (0, 0)) -> Mark:
    """Scaled about the canvas's corner, and then shifted."""
    points = [(x * scale + shift[0], y * scale + shift[1]) for x, y in _points(mark)]
    if isinstance(mark, Stamp):
        return mark._replace(centre=points[0], width=mark.width * scale)
    start, control, end = points
    return mark._replace(start=start, control=control, end=end, width=mark.width * scale)


def window_of(mark: Mark) -> tuple[tuple[slice, slice], Mark]:
    """The rows and columns that a mark can touch, and the mark as it lies within them."""
    reach = mark.width / 2 + 1
    columns, rows = (
        slice(max(math.floor(min(axis) - reach), 0), math.ceil(max(axis) + reach))
        for axis in zip(*_points(mark), strict=True)
    )
    return (rows, columns), moved(mark, 1, (-columns.start, -rows.start))


def _points(mark: Mark) -> list[Point]:
    return [mark.centre] if isinstance(mark, Stamp) else [mark.start, mark.control, mark.end]
