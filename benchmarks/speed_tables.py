"""The tables of `speed.py`, as it prints them and as the manual shows them."""

from statistics import median
from typing import NamedTuple

from trials import PHASES, REST

RACE = ["Library and set-up", "Steps a second", "Ours over theirs", "Start", "Memory"]
SPLIT = [key.capitalize() for key in (*PHASES, REST)]
TIMES = ["Library and set-up", "Seconds of training", "Each seed", "With the start", "Steps"]


class Entry(NamedTuple):
    """One contender's figures. Ours comes first in a list of them."""

    library: str
    setup: str
    rounds: list[dict[str, float]]

    @property
    def name(self) -> str:
        return ", ".join(filter(None, self[:2]))

    def median(self, key: str) -> float:
        return median(one[key] for one in self.rounds)


def race_rows(entries: list[Entry]) -> list[list[str]]:
    ours = entries[0].median("steps/s")
    return [
        [
            each.name,
            _spread([one["steps/s"] for one in each.rounds]),
            f"{ours / each.median('steps/s'):.2f}" if each is not entries[0] else "",
            f"{each.median('start'):.0f} s",
            f"{max(one['memory'] for one in each.rounds):.1f} GB",
        ]
        for each in entries
    ]


def split_rows(entries: list[Entry]) -> list[list[str]]:
    return [[f"{entries[0].median(key):.1f}%" for key in (*PHASES, REST)]]


def time_rows(entries: list[Entry]) -> list[list[str]]:
    return [
        [
            each.name,
            "over " * any("stopped at" in one for one in each.rounds)
            + f"{each.median('seconds'):.1f}",
            "; ".join(map(_ending, each.rounds)),
            f"{each.median('whole'):.1f}",
            f"{each.median('steps'):,.0f}",
        ]
        for each in entries
    ]


def _ending(trial: dict[str, float]) -> str:
    short = f" (stopped, at a score of {trial['stopped at']:,.0f})" if "stopped at" in trial else ""
    return f"{trial['seconds']:.1f}{short}"


def _spread(values: list[float]) -> str:
    extremes = f" ({min(values):,.0f} to {max(values):,.0f})" if len(values) > 1 else ""
    return f"{median(values):,.0f}{extremes}"
