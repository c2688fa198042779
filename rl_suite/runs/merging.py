"""Keeps the rate of rows within a bound, by putting one row in the place of several.

Such a row holds their means, and in `merged` their number, so counts and means stay exact.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterable
from typing import Any, TypeAlias

from rl_suite.runs.files import strict_json

Row: TypeAlias = dict[str, Any]

MERGED = "merged"
_STAMP = ("env_steps", "seconds", "attempt", MERGED)


def weight(row: Row) -> int:
    """How many episodes or events a row stands for."""
    count = row.get(MERGED)
    return count if isinstance(count, int) and count > 0 else 1


def is_frequent(row: Row) -> bool:
    """Whether it is of a kind that can come with every step."""
    return "episode/return" in row or row.get("event") == "non_finite"


def merge(rows: Iterable[Row], ignoring: Container[str] = ()) -> list[Row]:
    """One row for all that have the same figures and labels, stamped as the last of them."""
    groups = defaultdict(list)
    for row in rows:
        groups[_kind(row, ignoring)].append(row)
    merged = (_mean(group, ignoring) if len(group) > 1 else group[0] for group in groups.values())
    return sorted(merged, key=lambda row: row["env_steps"])


def _kind(row: Row, ignoring: Container[str]) -> frozenset[tuple[str, Any]]:
    return frozenset(
        (key, strict_json(value) is None if key.startswith("episode/") else value)
        for key, value in row.items()
        if key not in _STAMP and key not in ignoring
    )


def _mean(group: list[Row], ignoring: Container[str]) -> Row:
    count = sum(map(weight, group))
    merged = {key: value for key, value in group[-1].items() if key not in ignoring}
    for key, value in merged.items():
        if key.startswith("episode/") and strict_json(value) is not None:
            merged[key] = sum(row[key] * weight(row) for row in group) / count
    return merged | {"env_steps": max(row["env_steps"] for row in group), MERGED: count}


class TokenBucket:
    """A token bucket: `burst` rows at once, and `rate` more for each unit of some clock."""

    def __init__(self, burst: int, rate: float) -> None:
        self._burst, self._rate = burst, rate
        self._left, self._then = float(burst), math.inf

    def admits(self, count: int, now: float) -> bool:
        """A refusal empties it, so rows stay merged for as long as they come too fast."""
        left = min(self._left + self._rate * max(now - self._then, 0), self._burst)
        self._left, self._then = max(left - count, 0), now
        return count <= left
