"""The manual's tables of speed, from the records of `benchmarks/speed.py`."""

from collections.abc import Callable, Iterable

import speed
import speed_tables
from markup import table
from record import RESULTS
from speed_tables import Entry

from rl_suite.runs.files import read_json


def races() -> str:
    return _of_parts(speed.RACES, speed_tables.RACE, speed_tables.race_rows)


def splits() -> str:
    return _of_parts(speed.RACES, speed_tables.SPLIT, speed_tables.split_rows)


def times() -> str:
    return _of_parts(speed.GOALS, speed_tables.TIMES, speed_tables.time_rows)


def _of_parts(
    parts: Iterable[str], header: list[str], rows_of: Callable[[list[Entry]], list[list[str]]]
) -> str:
    rows = []
    for part in parts:
        if record := read_json(RESULTS / f"speed/{part}.json"):
            first, *others = rows_of([Entry(*each) for each in record["contenders"]])
            rows += [[f"`{part}`", *first], *(["", *row] for row in others)]
    return table(["Part", *header], rows) if rows else "No part has been measured."
