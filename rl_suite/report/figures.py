"""A report's figures."""

import io
import itertools
import math
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rl_suite.report.comparison import MAX_LINES, Comparison
from rl_suite.report.grouping import BASELINE, OWN, RULE, Group
from rl_suite.report.layout import Layout
from rl_suite.report.populations import Family

MAX_PANELS = 60
STYLE: Any = {
    "text.parse_math": False,  # a name with dollar signs is no formula
    "pdf.fonttype": 42,
    "font.size": 9,
    "legend.fontsize": 7,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Picture(NamedTuple):
    png: bytes
    pdf: bytes


def draw_all(
    groups: Sequence[Group],
    comparisons: Sequence[Comparison],
    metric: str,
    families: Sequence[Family] = (),
    layout: Layout = Layout(),  # noqa: B008
) -> dict[str, Picture]:
    """By the name that each one's files end in."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the page's tables have such names in full
        palette = itertools.cycle(f"C{index}" for index in range(10))
        ordered = sorted(groups, key=lambda group: (group.precedence, group.method))
        colours = dict(zip(dict.fromkeys(g.method for g in ordered), palette, strict=False))
        figures = {
            name: _curves(groups, colours, metric, axis, layout)
            for axis, name in enumerate(("steps", "time"))
            if any(len(record.curve) for group in groups for record in group.records)
        }
        for number, comparison in enumerate(comparisons[:MAX_PANELS], 1):
            figures[f"comparison-{number}"] = _comparison(comparison, colours, layout)
        for number, family in enumerate(families[:MAX_PANELS], 1):
            figures[f"population-{number}"] = family.draw()
        return {name: Picture(_saved(f, "png"), _saved(f, "pdf")) for name, f in figures.items()}


def _curves(
    groups: Sequence[Group], colours: dict[str, str], metric: str, axis: int, layout: Layout
) -> Figure:
    tasks = defaultdict(list)
    for group in groups:
        tasks[group.task].append(group)
    count = min(len(tasks), MAX_PANELS)
    columns, rows = min(count, 3), math.ceil(count / 3)
    width, height = (4.2 * columns, 3.3 * rows) if count > 1 else (7.0, 4.2)
    if layout.width:
        columns = min(columns, max(int(layout.width / 3), 1))
        rows, width = math.ceil(count / columns), layout.width
        height = rows * (1 + 0.45 * width / columns)
    figure = Figure((width, height))
    # By hand, since an automatic layout draws everything twice.
    edges = (0.75 / width, 0.55 / height, 1 - 0.15 / width, 1 - 0.45 / height)
    figure.subplots_adjust(*edges, wspace=0.27, hspace=0.45)
    longest = max(
        r.seconds for g in groups for r in g.records if g.kind == OWN or not _has_own(groups)
    )
    unit, name = (1, "agent steps") if axis == 0 else _time_unit(longest)
    for index, (task, own) in enumerate(itertools.islice(tasks.items(), count), 1):
        axes = figure.add_subplot(rows, columns, index, xlabel=name, ylabel=metric)
        axes.set_title(_wrapped(task, 45) + _left_out(len(own)), y=1)
        own.sort(key=lambda g: (g.precedence, -g.finals.mean() if len(g.finals) else math.inf))
        ends = [r.curve[-1, axis] for g in own if g.kind == OWN for r in g.records if len(r.curve)]
        span = (layout.steps if axis == 0 else layout.seconds) or (
            0,
            max(ends, default=0) or math.inf,
        )
        lines = {}
        for group, colour in zip(own, _colours([g.method for g in own], colours), strict=False):
            label = f"{_wrapped(group.method, 50)} ({len(group.finals)})"
            lines[label] = _draw(axes, group, colour, (axis, unit, span[1]), layout.smoothing)
        if span[1] < math.inf:
            axes.set_xlim(span[0] / unit, span[1] / unit)
        axes.set_ylim(*layout.values or ())
        axes.legend(lines.values(), lines, loc="best" if count < 7 else "lower right")
        axes.locator_params(nbins=5)
        if axis == 0:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def _draw(
    axes: Axes, group: Group, colour: str, along: tuple[int, int, float], smoothing: float
) -> Any:
    """`along` is the axis, its unit and its end. A baseline is thin, and lies behind the rest."""
    axis, unit, end = along
    if group.kind == RULE:
        return axes.axhline(group.finals.mean(), color=colour, linestyle="--")
    x, mean, low, high = group.band(axis, smoothing, end).T
    weight = 0.45 if group.kind == BASELINE else 1
    style: dict[str, Any] = {"color": colour, "zorder": 2 * weight}
    axes.fill_between(x / unit, low, high, alpha=0.2 * weight**2, linewidth=0, **style)
    for curve in (r.curve for r in group.records if r.state != "finished"):
        axes.plot(curve[:, axis] / unit, curve[:, 2], ":", linewidth=1, **style)
    return axes.plot(x / unit, mean, marker="o" * (len(x) == 1), linewidth=1.7 * weight, **style)[0]


def _has_own(groups: Sequence[Group]) -> bool:
    return any(group.kind == OWN for group in groups)


def _left_out(methods: int) -> str:
    return f"\n(the leading {MAX_LINES} of {methods} methods)" if methods > MAX_LINES else ""


def _comparison(comparison: Comparison, colours: dict[str, str], layout: Layout) -> Figure:
    """In a narrow figure its panels lie one above another."""
    width, panels = layout.width or 12.6, 3 if comparison.improvement else 2
    rows, columns = (panels, 1) if width < 9 else (1, panels)
    figure = Figure((width, 3.4 if rows == 1 else 2.3 * rows), layout="constrained")
    left, middle, *right = figure.subplots(rows, columns)
    methods, reference = list(comparison.iqm)[:MAX_LINES], comparison.reference
    own = dict(zip(methods, _colours(methods, colours), strict=True))
    _intervals(left, [(_wrapped(m, 30), own[m], *comparison.iqm[m]) for m in methods])
    left.set(title=f"Interquartile mean{_left_out(len(comparison.iqm))}", xlabel=comparison.scale)
    for method, (value, low, high) in comparison.profiles.items():
        middle.plot(comparison.thresholds, value, color=own[method])
        middle.fill_between(comparison.thresholds, low, high, color=own[method], alpha=0.2, lw=0)
    middle.set(title="Performance profile", xlabel=comparison.scale, ylabel="share of runs above")
    for axes in right:
        pairs = [
            (x, y, e) for (x, y), e in comparison.improvement.items() if x == reference and y in own
        ]
        _intervals(axes, [(f"over {_wrapped(y, 30)}", own[y], *each) for _, y, each in pairs])
        axes.axvline(0.5, color="grey", linewidth=1)
        axes.set(title=f"Improvement of {_wrapped(reference, 30)}", xlabel="probability")
        axes.set_xlim(-0.03, 1.03)
    return figure


def _intervals(
    axes: Axes, rows: Sequence[tuple[str, str, np.ndarray, np.ndarray, np.ndarray]]
) -> None:
    for place, (_, colour, value, low, high) in enumerate(rows):
        axes.plot(
            [low, high],
            [place, place],
            color=colour,
            linewidth=9,
            alpha=0.35,
            solid_capstyle="butt",
        )
        axes.plot(value, place, "o", color=colour)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)


def _colours(methods: Sequence[str], colours: dict[str, str]) -> list[str]:
    """A method keeps one colour throughout, unless there are too many for that."""
    few = len(colours) <= MAX_LINES
    return [colours[m] if few else f"C{index}" for index, m in enumerate(methods[:MAX_LINES])]


def _time_unit(seconds: float) -> tuple[int, str]:
    size, name = (
        (3600, "hours")
        if seconds > 10_800
        else (60, "minutes")
        if seconds > 180
        else (1, "seconds")
    )
    return size, f"{name} of training"


def _wrapped(name: str, width: int) -> str:
    printable = "".join(char if char.isprintable() else "?" for char in name)
    return textwrap.fill(printable.replace("algo.", ""), width)


def _saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=100)
    return file.getvalue()
