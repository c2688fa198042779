"""What a report needs of each run. A config is only read as data, so no run needs trust."""

import math
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run
from rl_suite.runs.merging import weight
from rl_suite.runs.metrics import Row, standing_rows
from rl_suite.runs.status import is_abandoned
from rl_suite.schemas.validation import flatten

SCORE_METRICS = ("episode/return", "eval/return")
"""For these, a run's final value is its score."""

POINTS = 100
FINAL_SHARE = 0.1

_INCIDENTAL = (
    *("run_dir", "job_name", "task_index", "tuned_by"),
    *("cluster.host", "cluster.port", "cluster.ps_hosts", "cluster.worker_hosts"),
    *("cluster.interface", "cluster.private", "cluster.admit_all"),
)
_FILES = ("env.path", "env.positions", "eval.epd", "eval.opponent", "demonstrations")


@dataclass
class Record:
    name: str
    state: str
    """The stored one, `dead` or `unreadable`."""
    error: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """By dotted key: the seed, and all that makes it the experiment that it is."""
    env_steps: int = 0
    seconds: float = 0.0
    simulated: bool = False
    final: float | None = None
    """None unless the run is finished and has the metric."""
    curve: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    """Rows of steps, seconds and the metric: means over up to `POINTS` equal spans of steps."""
    metrics: frozenset[str] = frozenset()
    """The ones that it has, if it lacks the one that was asked for."""
    warnings: list[str] = field(default_factory=list)


def read_record(run: Run, metric: str) -> Record:
    try:
        status, rows = run.status(), standing_rows(run.metrics_file)
        record = Record(
            str(run),
            "dead" if is_abandoned(run) else str(status.get("state", "unreadable")),
            status.get("error") and str(status["error"]),
            _settings(run.read_config()),
            int(status.get("env_steps", 0)),
            float(status.get("seconds", 0)),
            bool(status.get("simulated")),
        )
        points = _points(rows, metric)
        score = status.get("score")
    except (Refusal, OSError, TypeError, ValueError, KeyError) as error:
        return Record(str(run), "unreadable", str(error))
    record.warnings = [str(row.get("text")) for row in rows if row.get("event") == "warning"]
    if len(points):
        record.curve = _binned(points)
    else:
        record.metrics = frozenset(key for row in rows for key in row if "/" in key)
    if record.state == "finished" and metric in SCORE_METRICS:
        record.final = score if _is_number(score) else None
    elif record.state == "finished" and len(points):
        share = 0 if metric.startswith("eval/") else FINAL_SHARE
        last = points[points[:, 0] >= (1 - share) * points[:, 0].max()]
        record.final = float(np.average(last[:, 2], weights=last[:, 3]))
    return record


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    """A data file counts by its name alone, and a warm start by whether there was one."""
    settings = {
        key: os.path.basename(value) if key in _FILES and isinstance(value, str) else value
        for key, value in flatten(config).items()
        if key not in _INCIDENTAL and not key.startswith("wandb.")
    }
    return settings | {"init_from": bool(config.get("init_from"))}


def _points(rows: list[Row], metric: str) -> np.ndarray:
    """Rows of steps, seconds, the metric and its weight."""
    having = (row for row in rows if _is_number(row.get(metric)))
    found = [(row["env_steps"], row["seconds"], row[metric], weight(row)) for row in having]
    return np.array(found, float).reshape(-1, 4)


def _binned(points: np.ndarray) -> np.ndarray:
    _, spans = np.unique(points[:, 0] * POINTS // (points[:, 0].max() + 1), return_inverse=True)
    *columns, weights = points.T
    sums = np.stack([np.bincount(spans, column * weights) for column in columns], 1)
    return sums / np.bincount(spans, weights)[:, None]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
