"""Marks as a vector drawing."""

from collections.abc import Iterable

from rl_suite.envs.painting.marks import Mark, Stamp, Stroke
from rl_suite.schemas.painting import Colour


def to_svg(marks: Iterable[Mark], size: tuple[int, int], paper: Colour, scale: int = 1) -> str:
    """What the smooth brush paints on a canvas of this width and height, magnified by `scale`.

    SVG has no textures, so a MyPaint stroke keeps only its path, width, colour and pressure.
    """
    width, height = size
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * scale}" '
        f'height="{height * scale}" viewBox="0 0 {width} {height}" '
        'stroke-linecap="round" stroke-linejoin="round" fill="none">',
        f'  <rect width="{width}" height="{height}" fill="{_hex(paper)}"/>',
        *(f"  {_path(mark) if isinstance(mark, Stroke) else _shape(mark)}" for mark in marks),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _path(stroke: Stroke) -> str:
    start, control, end = (f"{x:g} {y:g}" for x, y in (stroke.start, stroke.control, stroke.end))
    return (
        f'<path d="M {start} Q {control} {end}" stroke="{_hex(stroke.ink)}" '
        f'stroke-width="{stroke.width:g}" stroke-opacity="{stroke.pressure:g}"/>'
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
