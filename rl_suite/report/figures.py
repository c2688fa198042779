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

from rl_suite.report.comparison import Comparison
from rl_suite.report.grouping import Group
from rl_suite.report.populations import Family

MAX_LINES = 10
"""In one panel: the methods with the highest final values."""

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
) -> dict[str, Picture]:
    """By the name that each one's files end in."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the page's tables have such names in full
        palette = itertools.cycle(f"C{index}" for index in range(10))
        colours = dict(zip(sorted({group.method for group in groups}), palette, strict=False))
        figures = {
            name: _curves(groups, colours, metric, axis)
            for axis, name in enumerate(("steps", "time"))
            if any(len(record.curve) for group in groups for record in group.records)
        }
        for number, comparison in enumerate(comparisons[:MAX_PANELS], 1):
            figures[f"comparison-{number}"] = _comparison(comparison, colours)
        for number, family in enumerate(families[:MAX_PANELS], 1):
            figures[f"population-{number}"] = family.draw()
        return {name: Picture(_saved(f, "png"), _saved(f, "pdf")) for name, f in figures.items()}


def _curves(groups: Sequence[Group], colours: dict[str, str], metric: str, axis: int) -> Figure:
    tasks = defaultdict(list)
    for group in groups:
        tasks[group.task].append(group)
    count = min(len(tasks), MAX_PANELS)
    columns, rows = min(count, 3), math.ceil(count / 3)
    width, height = (4.2 * columns, 3.3 * rows) if count > 1 else (7.0, 4.2)
    figure = Figure((width, height))
    # By hand, since an automatic layout draws everything twice.
    edges = (0.8 / width, 0.55 / height, 1 - 0.15 / width, 1 - 0.45 / height)
    figure.subplots_adjust(*edges, wspace=0.27, hspace=0.45)
    longest = max(record.seconds for group in groups for record in group.records)
    unit, name = (1, "agent steps") if axis == 0 else _time_unit(longest)
    for index, (task, own) in enumerate(itertools.islice(tasks.items(), count), 1):
        axes = figure.add_subplot(rows, columns, index, xlabel=name, ylabel=metric)
        axes.set_title(_wrapped(task, 45), y=1)
        own.sort(key=lambda group: -group.finals.mean() if len(group.finals) else math.inf)
        lines = {}
        for group, colour in zip(own, _colours([g.method for g in own], colours), strict=False):
            x, mean, low, high = group.band(axis).T
            label = f"{_wrapped(group.method, 50)} ({len(group.finals)})"
            (lines[label],) = axes.plot(x / unit, mean, color=colour, marker="o" * (len(x) == 1))
            axes.fill_between(x / unit, low, high, color=colour, alpha=0.2, linewidth=0)
            for curve in (r.curve for r in group.records if r.state != "finished"):
                axes.plot(curve[:, axis] / unit, curve[:, 2], ":", color=colour, linewidth=1)
        axes.legend(lines.values(), lines, loc="best" if count < 7 else "lower right")
        axes.locator_params(nbins=5)
        if axis == 0:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def _comparison(comparison: Comparison, colours: dict[str, str]) -> Figure:
    figure = Figure((12.6, 3.4), layout="constrained")
    left, middle, *right = figure.subplots(1, 3 if comparison.improvement else 2)
    methods = list(comparison.iqm)[:MAX_LINES]
    own = dict(zip(methods, _colours(methods, colours), strict=True))
    _intervals(left, [(_wrapped(m, 30), own[m], *comparison.iqm[m]) for m in methods])
    left.set(title="Interquartile mean", xlabel=comparison.scale)
    for method, (value, low, high) in comparison.profiles.items():
        middle.plot(comparison.thresholds, value, color=own[method])
        middle.fill_between(comparison.thresholds, low, high, color=own[method], alpha=0.2, lw=0)
    middle.set(title="Performance profile", xlabel=comparison.scale, ylabel="share of runs above")
    for axes in right:
        pairs = [(x, y, e) for (x, y), e in comparison.improvement.items() if x == methods[0]]
        _intervals(axes, [(f"over {_wrapped(y, 30)}", own[y], *each) for _, y, each in pairs])
        axes.axvline(0.5, color="grey", linewidth=1)
        axes.set(title=f"Improvement of {_wrapped(methods[0], 30)}", xlabel="probability")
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
