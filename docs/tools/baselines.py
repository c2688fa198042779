"""The manual's tables and curves of the baselines, from their records."""

import math
from collections.abc import Iterator
from statistics import fmean, stdev
from typing import Any

from cases import CASES, SOURCES, Case
from markup import Curves, table
from scipy.special import stdtrit

from rl_suite.report.baselines import FOLDER
from rl_suite.runs.files import read_json


def recorded(*algos: str) -> Iterator[tuple[Case, list[dict[str, Any]]]]:
    """The cases of these algorithms, or of all, with the records that they have."""
    for case in CASES:
        records = [read_json(FOLDER / f"{case.name(seed)}.json") for seed in case.seeds]
        if any(records) and case.algo in (algos or [case.algo]):
            yield case, [*filter(None, records)]


def scores() -> str:
    header = ["Task", "Algorithm", "Steps", "Time", "Mean score", "Each seed", "Published"]
    rows = []
    for case, records in recorded():
        finals = [record["score"] for record in records]
        form = number_form(fmean(finals))
        each = "; ".join(format(score, form) for score in finals)
        if len(records) < len(case.seeds):
            each += f" ({len(records)} of {len(case.seeds)} seeds)"
        theirs = "None compares"
        if case.published:
            theirs = "{:,g} by {} at {} ({})".format(*case.published)
        steps, seconds = (fmean(r[key] for r in records) for key in ("env_steps", "seconds"))
        mark = " †" * any("Xeon" in record["hardware"]["processor"] for record in records)
        row = [count(steps), duration(seconds) + mark, with_interval(finals, form), each, theirs]
        rows.append([case.task, case.method, *row])
    return table(header, rows)


def sources() -> str:
    used = {case.published.source for case, _ in recorded() if case.published}
    return "\n".join(f"- **{name}** is {text}" for name, text in SOURCES.items() if name in used)


def curves(*algos: str) -> Curves:
    is_self_play = algos == ("td_leaf",)  # whose training games say nothing of strength
    return Curves(
        [(case.task, case.method, records) for case, records in recorded(*algos)],
        "Learning curves: the mean of the seeds, and a band from the lowest to the highest",
        "eval/return" if is_self_play else "episode/return",
    )


def with_interval(values: list[float], form: str) -> str:
    if len(values) < 2:
        return format(values[0], form)
    margin = stdtrit(len(values) - 1, 0.975) * stdev(values) / math.sqrt(len(values))
    return f"{fmean(values):{form}} ± {margin:{form}}"


def number_form(size: float) -> str:
    return ",.0f" if abs(size) >= 50 else ".1f" if abs(size) >= 10 else ".2f"


def count(steps: float) -> str:
    return f"{steps / 1e6:.1f}M" if steps >= 999_500 else f"{steps / 1e3:.0f}k"


def duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"
