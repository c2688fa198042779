"""What each trainer keeps for itself: its random stream, its role's state and its replay.

A process has one file, replaced at each checkpoint, since replay is too large to keep several.
"""

import logging
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rl_suite.runs.archives import Damaged, read_archive, write_archive
from rl_suite.runs.directory import Run
from rl_suite.specs import Arrays, nested, part_of

log = logging.getLogger(__name__)

ADDED = "added"
"""In a replay, the count of rows ever added. Its other arrays are the ring's columns."""


class Private(NamedTuple):
    rng: dict[str, Any] | None
    role: Arrays
    replay: Arrays


def save_private(run: Run, process: str, private: Private) -> None:
    _write(run.private / f"{process}.npz", private)


def load_private(run: Run, process: str) -> Private:
    """Empty if the process has saved nothing, or its file is damaged."""
    path = run.private / f"{process}.npz"
    try:
        header, arrays = read_archive(path) if path.exists() else ({}, {})
    except Damaged as error:
        log.warning("%s %s starts without its private state.", error, process)
        header, arrays = {}, {}
    replay = {key: array for key, array in arrays.items() if not key.startswith("role/")}
    return Private(header.get("rng"), part_of(arrays, "role"), replay)


def redistribute_replay(run: Run, role: str, count: int) -> None:
    """Deals all of a role's replay evenly among `count` processes, if others hold it now.

    The new files take the old ones' place as one folder, so a kill neither loses nor repeats a row.
    """
    fresh, stale = (run.private.with_suffix(end) for end in (".new", ".old"))
    if stale.exists() and not run.private.exists():  # killed between the two renames below
        fresh.rename(run.private)
    for folder in (fresh, stale):
        shutil.rmtree(folder, ignore_errors=True)

    files = sorted(run.private.glob(f"{role}-*.npz"))
    holders = [path.stem for path in files if _has_replay(path)]
    wanted = [f"{role}-{index}" for index in range(count)]
    if not holders or set(holders) == set(wanted):
        return
    held = {process: load_private(run, process) for process in {*holders, *wanted}}
    if not (replays := [held[process].replay for process in holders if held[process].replay]):
        return
    ages = np.concatenate(list(map(_ages, replays)))
    origins = np.repeat(range(len(replays)), [len(_ages(replay)) for replay in replays])
    columns = {
        key: np.concatenate([replay.pop(key) for replay in replays])
        for key in replays[0].keys() - {ADDED}
    }
    shares = _shares(columns, ages, origins, count)
    try:
        shutil.copytree(run.private, fresh, ignore=lambda *_: [f"{name}.npz" for name in held])
        for process, private in held.items():
            share: Arrays = {}
            if process in wanted:
                rows = shares[wanted.index(process)]
                share = {key: column[rows] for key, column in columns.items()}
                share[ADDED] = np.array(len(rows))
            _write(fresh / f"{process}.npz", private._replace(replay=share))
    except BaseException:
        shutil.rmtree(fresh, ignore_errors=True)
        raise
    run.private.rename(stale)
    fresh.rename(run.private)
    shutil.rmtree(stale)
    log.info("Dealt %s transitions of replay to %d %ss.", f"{len(ages):,}", count, role)


def _shares(columns: Arrays, ages: np.ndarray, origins: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of each, oldest first. An environment's steps stay together, under a new number."""
    if "env" not in columns:
        order = np.argsort(ages, kind="stable")
        return [order[index::count] for index in range(count)]
    streams = np.unique(
        origins + len(ages) * (columns["env"] + 1).astype(int), return_inverse=True
    )[1]
    columns["env"] = np.where(columns["env"] < 0, -1, streams)
    shares = np.array_split(np.lexsort((ages, streams)), count)
    return [rows[np.argsort(ages[rows], kind="stable")] for rows in shares]


def _ages(replay: Arrays) -> np.ndarray:
    """For each row of a ring, from 0 for the oldest up to 1."""
    rows = len(next(column for key, column in replay.items() if key != ADDED))
    return (np.arange(rows) - replay[ADDED]) % max(rows, 1) / max(rows, 1)


def _has_replay(path: Path) -> bool:
    try:
        return ADDED in read_archive(path, only={ADDED})[1]
    except Damaged:
        return False


def _write(path: Path, private: Private) -> None:
    write_archive(path, {"rng": private.rng}, private.replay | nested(role=private.role))
