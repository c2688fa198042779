"""The screen and the minimap: grids of square pixels over the map, and the layers drawn on them."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rl_suite.envs.starcraft.observations import ENEMY, NEUTRAL, SELF
from rl_suite.envs.starcraft.simulator.field import ARENA, CENTRE, MAP_SIDE, Field, confine
from rl_suite.envs.starcraft.simulator.units import Unit

CAMERA_WIDTH = 24

_OWNERS = {SELF: 1, ENEMY: 2, NEUTRAL: 16}
_OF_UNITS: dict[str, Callable[[Unit], float]] = {
    "player_relative": lambda unit: unit.side,
    "player_id": lambda unit: _OWNERS[unit.side],
    "unit_type": lambda unit: unit.kind.id,
    "unit_hit_points": lambda unit: unit.health,
    "unit_hit_points_ratio": lambda unit: 255 * unit.health / (unit.kind.health or 1),
    "unit_shields": lambda unit: unit.shields,
    "unit_shields_ratio": lambda unit: 255 * unit.shields / (unit.kind.shields or 1),
    "active": lambda unit: unit.side == SELF and bool(unit.orders),
}
_PER_UNIT_PRESENT = {"unit_density": 1, "unit_density_aa": 16}
_OF_ARENA = {"height_map": 128, "visibility_map": 2, "pathable": 1, "buildable": 1}


class Grid(NamedTuple):
    width: int
    height: int
    corner: complex
    pixel: float
    """The side of a pixel, in map cells."""

    @classmethod
    def minimap(cls, width: int, height: int) -> "Grid":
        return cls(width, height, 0j, MAP_SIDE / min(width, height))

    @classmethod
    def screen(cls, width: int, height: int, camera: complex) -> "Grid":
        """The camera moves only as far as shows more of the arena: on a square screen, never."""
        pixel = CAMERA_WIDTH / width
        half = complex(width, height) * pixel / 2
        return cls(width, height, confine(camera, half) - half, pixel)

    @property
    def extent(self) -> complex:
        return complex(self.width, self.height) * self.pixel

    def point(self, x: int, y: int) -> complex:
        """The middle of a pixel."""
        return self.corner + complex(x + 0.5, y + 0.5) * self.pixel

    def covered(self, unit: Unit) -> list[int]:
        """The pixels that show a unit, numbered y * width + x."""
        return _disc(self, unit.position, unit.kind.radius)


@functools.lru_cache(maxsize=8192)
def _disc(grid: Grid, position: complex, radius: float) -> list[int]:
    """The pixels whose middles a disc covers, and always the one under its centre."""
    centre, reach = (position - grid.corner) / grid.pixel, radius / grid.pixel
    x, y = centre.real, centre.imag
    under = math.floor(x), math.floor(y)
    if reach <= 0.5 and 0 <= x < grid.width and 0 <= y < grid.height:  # too small to cover another
        return [under[1] * grid.width + under[0]]
    return [
        row * grid.width + column
        for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, grid.height))
        for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, grid.width))
        if (column, row) == under or math.hypot(column + 0.5 - x, row + 0.5 - y) <= reach
    ]


@functools.lru_cache(maxsize=1024)
def _static_pixels(grid: Grid, pickups: tuple[Unit, ...]) -> np.ndarray:
    """The pixels of units that never move."""
    return np.array([pixel for item in pickups for pixel in grid.covered(item)], int)


@functools.lru_cache(maxsize=64)
def _box(grid: Grid, corner: complex, extent: complex) -> np.ndarray:
    rows, columns = np.divmod(np.arange(grid.width * grid.height), grid.width)
    offset = grid.corner + (columns + 0.5 + (rows + 0.5) * 1j) * grid.pixel - corner
    x, y = offset.real, offset.imag
    return (x >= 0) & (x < extent.real) & (y >= 0) & (y < extent.imag)


def draw(
    grid: Grid, names: Sequence[str], field: Field, selected: Sequence[Unit], camera: Grid
) -> list[np.ndarray]:
    """The named layers. Later units hide earlier ones, and what these maps lack stays zero."""
    patches = [(unit, np.array(grid.covered(unit), int)) for unit in field.fighters]
    if field.pickups:  # all alike, so drawn as one
        patches.insert(0, (field.pickups[0], _static_pixels(grid, tuple(field.pickups))))

    layers = np.zeros((len(names), grid.height, grid.width), np.int32)
    for layer, name in zip(layers.reshape(len(names), -1), names, strict=True):
        if name in _OF_UNITS or name == "selected":
            value_of = _OF_UNITS.get(name, selected.__contains__)
            for unit, pixels in patches:
                layer[pixels] = int(value_of(unit))
        elif name in _PER_UNIT_PRESENT:
            for _, pixels in patches:
                np.add.at(layer, pixels, _PER_UNIT_PRESENT[name])
        elif name in _OF_ARENA:
            layer[_box(grid, CENTRE - ARENA / 2, ARENA)] = _OF_ARENA[name]
        elif name == "camera":
            layer[_box(grid, camera.corner, camera.extent)] = 1
    return list(layers)
