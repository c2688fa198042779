"""A report's tables, for its page, as CSV and as LaTeX."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from tabulate import tabulate

from rl_suite.envs.atari import plain_name
from rl_suite.report.atari import FIVE, atari_5, game_of, random_and_human
from rl_suite.report.comparison import Comparison
from rl_suite.report.grouping import Group, differing_keys, shown
from rl_suite.report.records import Record


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def as_csv(self) -> bytes:
        """With a byte order mark, so that spreadsheets read it as UTF-8."""
        text = io.StringIO()
        csv.writer(text).writerows(map(_escape_formula, row) for row in (self.header, *self.rows))
        return text.getvalue().encode("utf-8-sig", "backslashreplace")

    def as_latex(self) -> bytes:
        """A `tabular` that needs the package booktabs."""
        columns = zip(*self.rows, strict=True)
        sides = ["left" if isinstance(column[0], str) else "right" for column in columns]
        cells = [[" ".join(figure(cell).split()) for cell in row] for row in self.rows]
        text = tabulate(cells, self.header, "latex_booktabs", colalign=sides, disable_numparse=True)
        # tabulate escapes neither these, nor what a row's end would take as its own argument.
        text = text.replace("|", r"\textbar{}").replace("--", "-{}-{}")
        return re.sub(r"^ (?=[\[*])", " {}", text + "\n", flags=re.M).encode("utf-8", "replace")


def figure(cell: Any) -> str:
    """As people read it."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    return f"{cell:,.0f}" if isinstance(cell, int) or abs(cell) >= 1000 else f"{cell:.4g}"


def _escape_formula(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def scores_table(groups: Sequence[Group], is_score: bool) -> Table:
    header = ("task", "method", "runs", "left out", "mean", "std", "min", "max", "human-normalised")
    rows = []
    for group in groups:
        finals, figures = group.finals, [None] * 5
        if len(finals):
            marks = random_and_human(group.records[0].settings) if is_score else None
            human = marks and (finals.mean() - marks[0]) / (marks[1] - marks[0])
            spread = finals.std(ddof=1) if len(finals) > 1 else None
            figures = [finals.mean(), spread, finals.min(), finals.max(), human]
        rows.append(
            [group.task, group.method, len(finals), len(group.records) - len(finals), *figures]
        )
    width = len(header) - all(row[-1] is None for row in rows)
    return Table(header[:width], [row[:width] for row in rows])


def atari_5_table(groups: Sequence[Group]) -> Table:
    """A row for each method that has one task with scores for each of the five games."""
    means: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for group in (group for group in groups if len(group.finals)):
        means[group.method][game_of(group.records[0].settings)].append(group.finals.mean())
    rows = []
    for method, own in means.items():
        if all(len(own[plain_name(game)]) == 1 for game in FIVE):
            scores = [own[plain_name(game)][0] for game in FIVE]
            rows.append([method, atari_5(scores), *scores])
    return Table(("method", "Atari-5", *FIVE), rows)


def runs_table(groups: Sequence[Group], unreadable: Sequence[Record]) -> Table:
    header = ("run", "task", "method", "seed", "state", "steps", "seconds", "final", "error")
    placed = [(r, g.task, g.method) for g in groups for r in g.records]
    rows = [
        [r.name, *names, r.settings.get("seed"), r.state, r.env_steps, r.seconds, r.final, _why(r)]
        for r, *names in [*placed, *((record, "", "") for record in unreadable)]
    ]
    return Table(header, rows)


def _why(record: Record) -> str | None:
    if record.state == "finished" and record.final is None:
        return "It has no finite value of the metric."
    return record.error and record.error.strip().partition("\n")[0]


def settings_table(groups: Sequence[Group]) -> Table:
    """A row for each group, and a column for each key that is not the same in all."""
    examples = [group.records[0] for group in groups]
    keys = [key for key in differing_keys(examples) if key != "seed" and not key.endswith("_")]

    def cell(settings: dict[str, Any], key: str) -> Any:
        value = settings.get(key)
        return value if type(value) in (int, float) or key not in settings else shown(value)

    rows = [[g.task, g.method, *(cell(g.records[0].settings, k) for k in keys)] for g in groups]
    return Table(("task", "method", *keys), rows)


def comparison_table(comparison: Comparison) -> Table:
    rows = [["IQM", method, "", *map(float, each)] for method, each in comparison.iqm.items()]
    for pair, each in comparison.improvement.items():
        rows.append(["probability of improvement", *pair, *map(float, each)])
    return Table(("statistic", "method", "over", "value", "95% low", "95% high"), rows)


def curves_table(groups: Sequence[Group]) -> Table:
    rows = [
        [group.task, group.method, name, *point]
        for group in groups
        for axis, name in enumerate(("env_steps", "seconds"))
        for point in group.band(axis).tolist()
    ]
    return Table(("task", "method", "axis", "x", "mean", "min", "max"), rows)
