"""`env.brush=mypaint`: strokes by libmypaint, the engine that SPIRAL's paper painted with."""

import colorsys
import ctypes
import math
from itertools import product

import numpy as np

from rl_suite.envs.painting import libmypaint
from rl_suite.envs.painting.libmypaint import OPAQUE, TILE, TileRequest
from rl_suite.envs.painting.marks import Mark, Stroke
from rl_suite.envs.painting.mypaint_presets import read_preset
from rl_suite.errors import Refusal
from rl_suite.schemas.painting import StrokeSettings

EVENTS = 24
"""How many times the pen's position is reported along a stroke."""

EVENT_SECONDS = 0.1
"""Many presets trail behind the pen, or thin out at speed. At this pace they keep up."""

PAUSE_SECONDS = 10.0
"""After so long a pause libmypaint moves to the pen's position without painting."""


class MyPaintBrush:
    """The preset gives the texture. The action gives the radius, the colour and the pressure."""

    def __init__(self, settings: StrokeSettings) -> None:
        self._library = libmypaint.load()
        self._read(settings.mypaint_preset)
        self._surface = self._library.mypaint_fixed_tiled_surface_new(settings.size, settings.size)
        corners = range(0, settings.size, TILE)
        self._tiles = {(y, x): self._tile(y, x) for y, x in product(corners, corners)}

    def paint(self, canvas: np.ndarray, mark: Mark) -> None:
        assert isinstance(mark, Stroke)
        parts = [(canvas[y : y + TILE, x : x + TILE], tile) for (y, x), tile in self._tiles.items()]
        for part, tile in parts:
            tile.fill(OPAQUE)
            tile[: part.shape[0], : part.shape[1], :3] = part * np.float32(OPAQUE / 255)
        self._stroke(mark)
        for part, tile in parts:
            height, width, channels = part.shape
            part[:] = tile[:height, :width, :channels] * np.float32(255 / OPAQUE) + np.float32(0.5)

    def close(self) -> None:
        if self._tiles:
            self._tiles = {}
            self._library.mypaint_surface_unref(self._surface)

    def _read(self, preset: str) -> None:
        """Puts the preset in the library's own numbers."""
        setting_number = self._library.mypaint_brush_setting_from_cname
        input_number = self._library.mypaint_brush_input_from_cname
        self._values: dict[int, float] = {}
        self._curves = []
        for name, setting in read_preset(preset).items():
            number = setting_number(name.encode())
            sources = [input_number(source.encode()) for source in setting.inputs]
            for used, known_as in zip((name, *setting.inputs), (number, *sources), strict=True):
                if known_as < 0:
                    raise Refusal(
                        f"env.mypaint_preset={preset} uses {used}, which the installed libmypaint "
                        "does not have. Choose another, such as classic/dry_brush."
                    )
            self._values[number] = setting.base_value
            for source, points in zip(sources, setting.inputs.values(), strict=True):
                self._curves.append((number, source, points))
        names = ("radius_logarithmic", "color_h", "color_s", "color_v")
        self._chosen = [setting_number(name.encode()) for name in names]

    def _tile(self, y: int, x: int) -> np.ndarray:
        """A view of the surface's own memory, which stays put for the life of a fixed surface."""
        request = TileRequest(tx=x // TILE, ty=y // TILE)
        self._library.mypaint_tiled_surface_tile_request_start(self._surface, request)
        tile = np.ctypeslib.as_array(request.buffer, (TILE, TILE, 4))
        self._library.mypaint_tiled_surface_tile_request_end(self._surface, request)
        return tile

    def _stroke(self, stroke: Stroke) -> None:
        library, surface, brush = self._library, self._surface, self._new_brush(stroke)
        move = library.mypaint_brush_stroke_to
        library.mypaint_surface_begin_atomic(surface)
        move(brush, surface, *stroke.start, 0, 0, 0, PAUSE_SECONDS)
        line = stroke.trace(0, 1, EVENTS)
        for x, y in zip(line[::2], line[1::2], strict=True):
            move(brush, surface, x, y, stroke.pressure, 0, 0, EVENT_SECONDS)
        library.mypaint_surface_end_atomic(surface, (ctypes.c_int * 4)())
        library.mypaint_brush_unref(brush)

    def _new_brush(self, stroke: Stroke) -> int:
        """A brush cannot be reseeded, so only a new one makes the same stroke twice."""
        library = self._library
        brush = library.mypaint_brush_new()
        library.mypaint_brush_from_defaults(brush)
        hsv = colorsys.rgb_to_hsv(*(part / 255 for part in stroke.ink))
        chosen = dict(zip(self._chosen, (math.log(stroke.width / 2), *hsv), strict=True))
        for number, value in (self._values | chosen).items():
            library.mypaint_brush_set_base_value(brush, number, value)
        for number, source, points in self._curves:
            library.mypaint_brush_set_mapping_n(brush, number, source, len(points))
            for index, (x, y) in enumerate(points):
                library.mypaint_brush_set_mapping_point(brush, number, source, index, x, y)
        return brush
