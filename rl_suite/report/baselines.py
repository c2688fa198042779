"""The published runs that a report can draw beside a user's own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rl_suite.envs.atari import plain_name
from rl_suite.report.grouping import BASELINE, Group, is_of_task, shown
from rl_suite.report.records import Record
from rl_suite.runs.files import read_json

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL, _IN_CHECKOUT = _PACKAGE / "baselines", _PACKAGE.parent / "benchmarks/results/baselines"
FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT

CURVES = {"episode/return": "training", "eval/return": "evaluations"}
"""The metrics that a published record keeps, and its key for each."""


def task_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that give a score its meaning, whichever option they came from."""
    return {
        key: plain_name(str(value)) if key == "env.game" else value
        for key, value in settings.items()
        if is_of_task(key) and key != "env.name" and value not in (None, [], {})
    }


def baselines_for(groups: Sequence[Group], metric: str) -> tuple[list[Group], list[str]]:
    """A group for each published method on a task of `groups`, and why some tasks have none."""
    published = [(path.stem, read_json(path)) for path in sorted(FOLDER.glob("*.json"))]
    tasks: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for group in groups:
        tasks[group.task].append(task_of(group.records[0].settings))
    found: dict[tuple[str, str], list[Record]] = defaultdict(list)
    notes = []
    for task, owns in tasks.items():
        gaps = [
            [gap for own in owns for gap in _differences(own, stored["task"])]
            for _, stored in published
        ]
        for (name, stored), gap in zip(published, gaps, strict=True):
            if not gap:
                found[task, f"{_spelt(stored['method'])} (baseline)"].append(
                    as_record(name, stored, metric)
                )
        if all(gaps):
            near = [sorted({*gap}) for gap in gaps if not any(map(_is_identity, gap))]
            near.sort(key=len)
            reason = f" The nearest has {', '.join(near[0])}." if near else ""
            notes.append(f"There is no baseline for {task}.{reason}")
    return [Group(*names, records, BASELINE) for names, records in found.items()], notes


def _spelt(method: str) -> str:
    """As `algo` does, like the user's own."""
    return method.lower().replace("td-leaf", "td_leaf")


def _differences(own: Mapping[str, Any], theirs: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted(own.keys() | theirs.keys()):
        if own.get(key) != theirs.get(key):
            yield f"{key}={shown(theirs.get(key))}"


def _is_identity(difference: str) -> bool:
    return difference.startswith(
        ("env._target_=", "env.id=", "env.game=", "env.map=", "env.rules=")
    )


def as_record(name: str, stored: Mapping[str, Any], metric: str) -> Record:
    return Record(
        f"baseline {name}",
        stored["state"],
        settings={"seed": stored["seed"], **stored["task"]},
        env_steps=stored["env_steps"],
        seconds=stored["seconds"],
        simulated=stored["simulated"],
        final=stored["score"],
        curve=np.array(stored[CURVES[metric]], float).reshape(-1, 3),
    )
