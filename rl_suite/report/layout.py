"""What a user chooses about a report's figures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rl_suite.errors import Refusal
from rl_suite.report.grouping import Group

WIDTHS = 2, 40


class Layout(NamedTuple):
    """By the names of `report`'s flags."""

    method: Sequence[str] = ()
    rename: Sequence[Sequence[str]] = ()
    against: str | None = None
    steps: Sequence[float] | None = None
    seconds: Sequence[float] | None = None
    values: Sequence[float] | None = None
    smoothing: float = 0
    width: float | None = None

    def checked(self) -> "Layout":
        for name in ("steps", "seconds", "values"):
            if (ends := getattr(self, name)) and not -math.inf < ends[0] < ends[1] < math.inf:
                raise Refusal(f"--{name} takes two numbers, the lower first.")
        if not 0 <= self.smoothing <= 1:
            raise Refusal("--smoothing is a share of a curve, from 0 to 1.")
        if self.width is not None and not WIDTHS[0] <= self.width <= WIDTHS[1]:
            raise Refusal("--width is from {} to {} inches.".format(*WIDTHS))
        return self


def arrange(groups: Sequence[Group], layout: Layout) -> tuple[list[Group], str | None, list[str]]:
    """The chosen groups under their labels, the label of `against`, and notes for the page."""
    names = sorted({group.method for group in groups})
    labels = {_meant(name, names): label for name, label in layout.rename}
    if len({labels.get(name, name) for name in names}) < len(names):
        raise Refusal("--rename would give two methods the same name.")
    known = {label: name for name, label in labels.items()}
    chosen = [known.get(name) or _meant(name, names) for name in layout.method]
    against = layout.against and (known.get(layout.against) or _meant(layout.against, names))
    if against and chosen and against not in chosen:
        raise Refusal(f"--against names {against}, which --method leaves out.")
    kept = [
        replace(
            group,
            method=labels.get(group.method, group.method),
            rank=chosen.index(group.method) if chosen else None,
        )
        for group in groups
        if group.method in (chosen or names)
    ]
    others = "; ".join(name for name in names if chosen and name not in chosen)
    kept.sort(key=lambda group: (group.task, group.precedence, group.method))
    return (
        kept,
        labels.get(against or "", against),
        [f"Not shown, as asked: {others}."] * bool(others),
    )


def _meant(word: str, names: Sequence[str]) -> str:
    found = [word] if word in names else [name for name in names if word in name]
    found = [name for name in found if name.endswith(word)] if len(found) > 1 else found
    if len(found) != 1:
        raise Refusal(f"{word!r} should name one of these methods: {'; '.join(names)}.")
    return found[0]
