"""Tables and figures for the generated parts of the manual."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rl_suite.report.baselines import as_record
from rl_suite.report.figures import draw_all
from rl_suite.report.grouping import Group


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Unpadded, so that a changed figure changes one line."""
    first, *others = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *others])


class Curves(NamedTuple):
    lines: list[tuple[str, str, list[dict[str, Any]]]]
    """Each one's task, method and records."""
    caption: str
    metric: str = "episode/return"

    def png(self) -> bytes:
        """With a panel for each task."""
        groups = [
            Group(task, method, [as_record("", {"task": {}} | r, self.metric) for r in records])
            for task, method, records in self.lines
        ]
        label = "training score" if self.metric == "episode/return" else "score in matches"
        return draw_all(groups, [], label)["steps"].png
