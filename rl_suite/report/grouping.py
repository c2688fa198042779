"""Sorts runs into groups that differ only in their seed, and names each by a task and a method."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_suite.errors import Refusal, suggest
from rl_suite.report.records import POINTS, Record

TRAINING_AIDS = {
    *("env.default_steps", "env.reward_scale", "env.reward_clip", "env.log_info"),
    *("env.frame_size", "env.life_ends_return", "env.rescale_actions", "env.damage_reward"),
    *("env.prefer_batch", "env.critic_only"),
}
"""Keys of an environment that leave its score's meaning alone, and so belong to the method."""

_GENERIC = {"gym": "env.id", "atari": "env.game", "sc2": "env.map", "sc2_sim": "env.map"}

KINDS = OWN, RULE, BASELINE = "own", "rule", "baseline"


@dataclass
class Group:
    task: str
    method: str
    records: list[Record]
    kind: str = OWN
    rank: int | None = None
    """Its method's place among those that the user chose."""

    @property
    def precedence(self) -> tuple[float, int]:
        """The user's choice leads, and then their own runs."""
        return math.inf if self.rank is None else self.rank, KINDS.index(self.kind)

    @property
    def finals(self) -> np.ndarray:
        return np.array([record.final for record in self.records if record.final is not None])

    def band(self, axis: int, smoothing: float = 0, until: float = math.inf) -> np.ndarray:
        """Rows of x, and the finished runs' mean, least and most, where all of them have a curve.

        Args:
            axis: 0 for steps, and 1 for seconds.
            smoothing: the share of a curve that each point is the mean of.
        """
        curves = [r.curve for r in self.records if r.state == "finished" and len(r.curve)]
        if not curves:
            return np.zeros((0, 4))
        end = min(until, *(curve[-1, axis] for curve in curves))
        start = min(max(curve[0, axis] for curve in curves), end)
        if start >= until:  # it has no point so early
            return np.zeros((0, 4))
        x = np.unique(np.linspace(start, end, POINTS))
        y = np.array([np.interp(x, curve[:, axis], curve[:, 2]) for curve in curves])
        if reach := round(smoothing * len(x) / 2):
            at = np.arange(len(x))
            own = np.minimum(reach, np.minimum(at, at[::-1]))  # so the ends stay where they are
            is_near = np.abs(at[:, None] - at) <= own
            y = y @ is_near / is_near.sum(axis=0)
        return np.stack([x, y.mean(axis=0), y.min(axis=0), y.max(axis=0)], axis=1)


def is_of_task(key: str) -> bool:
    """Whether this setting changes what a score means."""
    return key.startswith(("env.", "eval.env.", "eval.opponent")) and key not in TRAINING_AIDS


def shown(value: Any) -> str:
    """Two settings are the same if this is. One that a run lacks counts as null."""
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def differing_keys(records: Sequence[Record]) -> list[str]:
    """Names of options first, since they explain the most."""
    keys = dict.fromkeys(key for record in records for key in record.settings)
    first = records[0].settings if records else {}
    found = (k for k in keys if any(r.settings.get(k) != first.get(k) for r in records))
    return sorted(found, key=lambda key: not key.endswith(".name"))


def group_runs(records: Sequence[Record], group_by: Sequence[str]) -> list[Group]:
    """A method is named by the `group_by` keys, and by any more that tell its runs apart."""
    known = {key for record in records for key in record.settings}
    chosen = [f"{key}.name" if f"{key}.name" in known else key for key in group_by]
    if unknown := [key for key in chosen if key not in known]:
        raise Refusal(f"Runs cannot be grouped by {unknown[0]}. {suggest(unknown[0], known)}")
    keys = [key for key in differing_keys(records) if key != "seed" and key not in chosen]
    of_task = [key for key in keys if is_of_task(key)]

    def environment(record: Record) -> str:
        name = shown(record.settings.get("env.name"))
        detail = shown(record.settings.get(_GENERIC[name])) if name in _GENERIC else None
        return (f"{name} {detail}" if detail else name) + " (simulated)" * record.simulated

    def first_name(record: Record) -> str:
        return ", ".join(_mention(record, key) for key in chosen)

    tasks = _names(records, environment, of_task, [""] * len(records))
    methods = _names(records, first_name, keys, tasks)
    groups = defaultdict(list)
    for record, task, method in zip(records, tasks, methods, strict=True):
        groups[task, method].append(record)
    return [Group(*names, members) for names, members in sorted(groups.items())]


def repeated_seeds(groups: Iterable[Group]) -> list[Group]:
    def most_common(group: Group) -> int:
        seeds = Counter(shown(r.settings.get("seed")) for r in group.records if r.final is not None)
        return max(seeds.values(), default=0)

    return [group for group in groups if most_common(group) > 1]


def _names(
    records: Sequence[Record],
    stem: Callable[[Record], str],
    keys: Sequence[str],
    apart: Sequence[str],
) -> list[str]:
    """Adds to each stem the keys that split runs of one name, unless those are `apart` already."""
    names, families = [stem(record) for record in records], defaultdict(list)
    for index, name in enumerate(names):
        families[name].append(index)
    for family in families.values():
        for key in keys:
            classes = {(apart[i], names[i]) for i in family}
            split = {(apart[i], names[i], shown(records[i].settings.get(key))) for i in family}
            for index in family if len(split) > len(classes) else ():
                names[index] += f", {_mention(records[index], key)}"
    return names


def _mention(record: Record, key: str) -> str:
    value = shown(record.settings.get(key))
    return value if key == "algo.name" else f"{key.removesuffix('.name')}={value}"
