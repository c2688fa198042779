"""Checkpoints: each is one archive of all the shared state, with the run's counters."""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rl_suite.errors import Refusal, RunError
from rl_suite.runs.archives import Damaged, read_archive, write_archive
from rl_suite.runs.directory import Run
from rl_suite.runs.files import with_retries
from rl_suite.runs.migration import FORMAT, READABLE
from rl_suite.specs import Arrays, nested

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Header:
    env_steps: int
    episodes: int
    seconds: float
    evaluate: bool = False
    """Whether the evaluator is to score this checkpoint."""
    score: float | None = None
    """Set in `best.npz` only, unless that is to be scored again."""
    weights: Mapping[str, list[str]] = field(default_factory=dict)
    """By each network's key, the names and shapes of its weights."""

    def stamp(self, attempt: int) -> dict[str, Any]:
        """What a row of metrics about this checkpoint begins with."""
        return {"env_steps": self.env_steps, "seconds": self.seconds, "attempt": attempt}


@dataclass(frozen=True)
class Checkpoint:
    header: Header
    shared: Mapping[str, Arrays]
    """By the names of `Algorithm.shared()`."""

    def with_score(self, score: float | None) -> "Checkpoint":
        return replace(self, header=replace(self.header, score=score))


class Checkpoints:
    """The checkpoints of one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.best_file = run.checkpoints / "best.npz"

    def files(self) -> dict[int, Path]:
        """By step, oldest first."""
        folder = self._run.checkpoints
        try:  # `glob` would take a failed call for a run with no checkpoint
            names = with_retries(lambda: os.listdir(folder))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return {}
        found = (re.fullmatch(r"step-(\d+)\.npz", name) for name in names)
        return dict(sorted((int(m[1]), folder / m[0]) for m in found if m))

    def path_of(self, step: int) -> Path:
        return self._run.checkpoints / f"step-{step:012}.npz"

    def save(self, checkpoint: Checkpoint, keep: int) -> None:
        """Prunes all but the `keep` newest, and those with which the run has finished."""
        steps = checkpoint.header.env_steps
        with suppress(OSError):  # what cannot be removed now goes at the next checkpoint
            for leftover in self._run.checkpoints.glob(".step-*.partial"):  # of a killed chief
                leftover.unlink()
        write(self.path_of(steps), checkpoint)
        files = self.files()
        kept = [step for step in files if step <= steps][-keep:]
        kept += [finish["env_steps"] for finish in self._run.finishes]
        for step, path in files.items():
            # A later file is one that `newest` passed over as damaged: it stays, out of the way.
            if step > steps:
                with_retries(partial(path.replace, path.with_suffix(".damaged")))
            elif step not in kept:
                with suppress(OSError):
                    path.unlink()

    def newest(self) -> Checkpoint | None:
        """The newest that loads, or None if the run has written none."""
        files = self.files()
        for path in reversed(files.values()):
            try:
                return read(path)
            except Damaged as error:
                log.warning("%s Trying the checkpoint before it.", error)
        if files:
            raise Refusal(f"Every checkpoint in {self._run.checkpoints} is damaged.")
        return None

    def choose(self, step: int | None = None, best: bool = False) -> Checkpoint:
        """The newest checkpoint, the best, or the one at `step`."""
        files = self.files()
        try:
            if best:
                if not self.best_file.exists():
                    raise Refusal(f"{self._run} has no best checkpoint: none is evaluated yet.")
                return read(self.best_file)
            if step is not None:
                if step not in files and self.best_file.exists():
                    files.setdefault(read_header(self.best_file).env_steps, self.best_file)
                if step not in files:
                    raise Refusal(
                        f"{self._run} has no checkpoint at step {step}. It has {sorted(files)}."
                    )
                return read(files[step])
        except Damaged as error:
            raise Refusal(str(error)) from None
        if checkpoint := self.newest():
            return checkpoint
        raise Refusal(f"{self._run} has no checkpoint yet.")


def write(path: Path, checkpoint: Checkpoint) -> None:
    arrays = nested(**checkpoint.shared)
    learned = (key for key in arrays if ".layers/" not in key)  # a fixed mask may hold -inf
    if broken := [key for key in learned if not np.isfinite(arrays[key]).all()]:
        raise RunError(
            f"Training diverged: {', '.join(broken)} is not finite, so it was not saved. "
            "Try a lower algo.lr."
        )
    write_archive(path, asdict(checkpoint.header) | {"format": FORMAT}, arrays)


def read(path: Path) -> Checkpoint:
    header, arrays = read_archive(path)
    shared: dict[str, Arrays] = {}
    for full_key, array in arrays.items():
        name, _, key = full_key.partition("/")
        shared.setdefault(name, {})[key] = array
    return Checkpoint(_parse_header(path, header), shared)


def read_header(path: Path) -> Header:
    return _parse_header(path, read_archive(path, only=())[0])


def _parse_header(path: Path, header: dict[str, Any]) -> Header:
    if (stored := header.pop("format", None)) not in READABLE:
        raise Refusal(
            f"{path} has format {stored}, and this release reads {FORMAT}. Upgrade rl-suite."
        )
    return Header(**header)
