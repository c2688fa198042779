"""What an action leaves on a canvas. Lengths are in pixels, from its top left corner."""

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
