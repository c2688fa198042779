"""`metrics.jsonl`: the append-only record of a run."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from pydantic_core import from_json

from rl_suite.errors import RunError
from rl_suite.runs.files import strict_json

Row: TypeAlias = dict[str, Any]


def append_rows(path: Path, rows: Iterable[Row]) -> None:
    """Adds rows in one write, so the chief's and the evaluator's never interleave."""
    text = "".join(json.dumps(strict_json(row)) + "\n" for row in rows).encode()
    if not text:
        return
    try:
        with path.open("a+b", buffering=0) as file:
            if file.tell():
                file.seek(-1, 2)
                if file.read(1) != b"\n":  # a line torn by a kill must not swallow the next
                    text = b"\n" + text
            while text:
                text = text[file.write(text) :]
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from error


def read_rows(path: Path) -> list[Row]:
    """The rows that stand: none that is torn, and none that a later rollback superseded."""
    rows: list[Row] = []
    limit = math.inf
    for row in reversed(list(Tail(path).read())):  # one pass, however many rollbacks there are
        if row["env_steps"] <= limit:
            rows.append(row)
            if row.get("event") == "rollback":
                limit = row["env_steps"]
    return rows[::-1]


class Tail:
    """Follows a metrics file as it grows."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self._path, self.offset = path, offset

    def read(self, until: float = math.inf) -> Iterator[Row]:
        """The whole rows written since the last call, that start before the byte `until`."""
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if self.offset >= until:
                    return
                try:
                    row = from_json(line)  # several times as fast as json.loads
                except ValueError:
                    if not line.endswith(b"\n"):
                        return  # still being written
                    row = None
                self.offset += len(line)
                if isinstance(row, dict) and "env_steps" in row:
                    yield row
