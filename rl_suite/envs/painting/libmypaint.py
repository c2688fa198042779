"""The part of libmypaint's C interface that a brush needs, as in its 1.x headers."""

import ctypes
import ctypes.util
import functools
from ctypes import POINTER, c_char_p, c_double, c_float, c_int, c_uint16, c_void_p
from typing import Any

from rl_suite.envs.painting.mypaint_presets import INSTALL
from rl_suite.errors import Refusal

NAMES = ("mypaint-1.5", "mypaint")
"""Debian's name for the library, and everyone else's."""

TILE = 64
"""The side of the square tiles that make up a surface."""

OPAQUE = 1 << 15
"""The largest value in a tile, whose pixels are premultiplied RGBA."""


class TileRequest(ctypes.Structure):
    _fields_ = (
        ("tx", c_int),
        ("ty", c_int),
        ("readonly", c_int),
        ("buffer", POINTER(c_uint16)),
        ("context", c_void_p),
        ("thread_id", c_int),
        ("mipmap_level", c_int),
    )


_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "brush_new": (c_void_p, []),
    "brush_unref": (None, [c_void_p]),
    "brush_from_defaults": (None, [c_void_p]),
    "brush_setting_from_cname": (c_int, [c_char_p]),
    "brush_input_from_cname": (c_int, [c_char_p]),
    "brush_set_base_value": (None, [c_void_p, c_int, c_float]),
    "brush_set_mapping_n": (None, [c_void_p, c_int, c_int, c_int]),
    "brush_set_mapping_point": (None, [c_void_p, c_int, c_int, c_int, c_float, c_float]),
    "brush_stroke_to": (c_int, [c_void_p, c_void_p, *[c_float] * 5, c_double]),
    "fixed_tiled_surface_new": (c_void_p, [c_int, c_int]),
    "surface_unref": (None, [c_void_p]),
    "surface_begin_atomic": (None, [c_void_p]),
    "surface_end_atomic": (None, [c_void_p, POINTER(c_int * 4)]),
    "tiled_surface_tile_request_start": (None, [c_void_p, POINTER(TileRequest)]),
    "tiled_surface_tile_request_end": (None, [c_void_p, POINTER(TileRequest)]),
}


@functools.cache
def load() -> ctypes.CDLL:
    """The library with its functions typed, or a refusal."""
    problem = "it is not installed"
    for file in filter(None, map(ctypes.util.find_library, NAMES)):
        try:
            library = ctypes.CDLL(file)
            for name, (result, arguments) in _SIGNATURES.items():
                function = getattr(library, f"mypaint_{name}")
                function.restype, function.argtypes = result, arguments
        except (OSError, AttributeError) as error:
            problem = f"{file} does not load ({error})"
        else:
            return library
    raise Refusal(
        f"env.brush=mypaint needs libmypaint 1.5 or 1.6, and {problem}. {INSTALL} "
        "env.brush=smooth needs nothing."
    )
