"""Checkpoints: each is one `.npz` file of plain arrays and a JSON header.

The zip format checksums every array, so a damaged file fails to load instead of loading wrongly.
"""

import json
import logging
import re
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rl_suite.errors import Refusal, RunError
from rl_suite.runs.directory import FORMAT, Run
from rl_suite.runs.files import replacing
from rl_suite.specs import Arrays

log = logging.getLogger(__name__)

_HEADER = "header.json"


class Damaged(Exception):
    """A file that is torn, or is no checkpoint."""


@dataclass(frozen=True)
class Header:
    env_steps: int
    episodes: int
    seconds: float
    evaluate: bool = False
    """Whether the evaluator is to score this checkpoint."""
    score: float | None = None
    """Set in `best.npz` only."""
    format: int = FORMAT


@dataclass(frozen=True)
class Checkpoint:
    header: Header
    shared: Mapping[str, Arrays]
    """By the names of `Algorithm.shared()`."""


class Checkpoints:
    """The checkpoints of one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.best_file = run.checkpoints / "best.npz"

    def files(self) -> dict[int, Path]:
        """By step, oldest first."""
        names = (re.fullmatch(r"step-(\d+)\.npz", p.name) for p in self._run.checkpoints.glob("*"))
        return dict(sorted((int(m[1]), self._run.checkpoints / m[0]) for m in names if m))

    def save(self, checkpoint: Checkpoint, keep: int) -> None:
        steps = checkpoint.header.env_steps
        write(self._run.checkpoints / f"step-{steps:012}.npz", checkpoint)
        files = self.files()
        kept = [step for step in files if step <= steps][-keep:]
        for step, path in files.items():
            # A later file is one that `newest` passed over as damaged: it stays, out of the way.
            if step > steps:
                path.replace(path.with_suffix(".damaged"))
            elif step not in kept:
                path.unlink(missing_ok=True)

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

    def save_private(self, process: str, header: Mapping[str, Any], arrays: Arrays) -> None:
        """Replaces one process's own state. Only the newest is kept, since replay is large."""
        _write_archive(self._private_file(process), header, arrays)

    def load_private(self, process: str) -> tuple[dict[str, Any], Arrays] | None:
        path = self._private_file(process)
        try:
            return _read_archive(path) if path.exists() else None
        except Damaged as error:
            log.warning("%s %s starts without its private state.", error, process)
            return None

    def _private_file(self, process: str) -> Path:
        return self._run.checkpoints / "private" / f"{process}.npz"


def write(path: Path, checkpoint: Checkpoint) -> None:
    arrays = {
        f"{name}/{key}": array
        for name, values in checkpoint.shared.items()
        for key, array in values.items()
    }
    if broken := [key for key, array in arrays.items() if not np.isfinite(array).all()]:
        raise RunError(
            f"Training diverged: {', '.join(broken)} is not finite, so it was not saved. "
            "Try a lower algo.lr."
        )
    _write_archive(path, asdict(checkpoint.header), arrays)


def read(path: Path) -> Checkpoint:
    header, arrays = _read_archive(path)
    shared: dict[str, Arrays] = {}
    for full_key, array in arrays.items():
        name, _, key = full_key.partition("/")
        shared.setdefault(name, {})[key] = array
    return Checkpoint(_parse_header(path, header), shared)


def read_header(path: Path) -> Header:
    return _parse_header(path, _read_archive(path, with_arrays=False)[0])


def _parse_header(path: Path, header: dict[str, Any]) -> Header:
    if header.get("format") != FORMAT:
        raise Refusal(
            f"{path} has format {header.get('format')}, and this release reads {FORMAT}. "
            "Upgrade rl-suite."
        )
    return Header(**header)


def _write_archive(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_HEADER, json.dumps(header))
            for key, array in arrays.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
    except OSError as error:
        raise RunError(
            f"Cannot write {path}: {error.strerror}. Earlier checkpoints are unharmed."
        ) from error


def _read_archive(path: Path, with_arrays: bool = True) -> tuple[dict[str, Any], Arrays]:
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(_HEADER))
            arrays = {}
            for name in archive.namelist():
                if with_arrays and name != _HEADER:
                    with archive.open(name) as member:
                        array = np.lib.format.read_array(member, allow_pickle=False)
                        member.read()  # the checksum is compared at the member's end
                    arrays[name.removesuffix(".npy")] = array
            return header, arrays
    except Exception as error:  # zipfile and NumPy raise a dozen kinds on stray bytes
        raise Damaged(f"{path} is damaged ({error}).") from error
