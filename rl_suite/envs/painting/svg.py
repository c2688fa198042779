"""An episode as a vector drawing."""

import numpy as np

from rl_suite.envs.painting.actions import Actions
from rl_suite.envs.painting.marks import Stamp, Stroke
from rl_suite.schemas.painting import Colour, PaintingSettings

SHOWN_PIXELS = 512


def to_svg(episode: np.ndarray, settings: PaintingSettings) -> str:
    """What the smooth brush paints for one episode's actions, [steps, 1 + arguments].

    SVG has no textures, so a MyPaint stroke keeps only its path, width, colour and pressure.
    """
    size = settings.size
    marks = Actions(settings).marks(episode)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{SHOWN_PIXELS}" height="{SHOWN_PIXELS}" '
        f'viewBox="0 0 {size} {size}">',
        f'  <rect width="{size}" height="{size}" fill="{_hex(settings.paper)}"/>',
        *(f"  {_path(mark) if isinstance(mark, Stroke) else _shape(mark)}" for mark in marks),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _path(stroke: Stroke) -> str:
    start, control, end = (f"{x:g} {y:g}" for x, y in (stroke.start, stroke.control, stroke.end))
    return (
        f'<path d="M {start} Q {control} {end}" fill="none" stroke="{_hex(stroke.ink)}" '
        f'stroke-width="{stroke.width:g}" stroke-opacity="{stroke.pressure:g}" '
        'stroke-linecap="round" stroke-linejoin="round"/>'
    )


def _shape(stamp: Stamp) -> str:
    fill, width = f'fill="{_hex(stamp.ink)}"', stamp.width
    if stamp.is_round:
        x, y = stamp.centre
        return f'<circle cx="{x:g}" cy="{y:g}" r="{width / 2:g}" {fill}/>'
    left, top, *_ = stamp.box
    return f'<rect x="{left:g}" y="{top:g}" width="{width:g}" height="{width:g}" {fill}/>'


def _hex(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"
