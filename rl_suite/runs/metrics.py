"""`metrics.jsonl`: the append-only log of a run's metrics and events."""

import io
import json
import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from pydantic_core import from_json

from rl_suite.errors import RunError
from rl_suite.runs.files import strict_json
from rl_suite.runs.merging import MERGED, Row, weight
from rl_suite.runs.watching import HeldFile

BLOCK_BYTES = 1 << 18


class Appender:
    """Adds rows in one write, so the chief's and the evaluator's never interleave."""

    def __init__(self, path: Path) -> None:
        self._file = HeldFile(path, "a+")

    def append(self, rows: Iterable[Row]) -> None:
        text = "".join(json.dumps(strict_json(row)) + "\n" for row in rows).encode()

        def write(file: io.FileIO) -> None:
            nonlocal text
            if file.seek(0, 2):
                file.seek(-1, 2)
                if file.read(1) != b"\n":  # a line torn by a kill must not swallow the next
                    text = b"\n" + text
            while text:
                text = text[file.write(text) :]

        try:
            if text:
                self._file.use(write)
        except OSError as error:
            raise RunError(f"Cannot write {self._file.path}: {error.strerror}.") from error

    def close(self) -> None:
        """Hands the rows to a file server. Appending may go on afterwards."""
        self._file.close()


def append_rows(path: Path, rows: Iterable[Row]) -> None:
    with closing(Appender(path)) as appender:
        appender.append(rows)


def standing_rows(path: Path) -> list[Row]:
    """The rows that stand: none that is torn, and none that a later rollback superseded."""
    rows: list[Row] = []
    limit = math.inf
    for row in reversed(list(Tail(path).read())):  # one pass, however many rollbacks there are
        if row["env_steps"] <= limit:
            rows.append(row)
            if row.get("event") == "rollback":
                limit = row["env_steps"]
    return rows[::-1]


def read_rows(path: Path) -> list[Row]:
    """Those, with a merged row repeated for each that it stands for, so none needs a weight."""
    rows: list[Row] = []
    for row in standing_rows(path):
        count = weight(row)
        row.pop(MERGED, None)
        rows += [row] * count
    return rows


class Tail:
    """Follows a metrics file as it grows."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self._file, self.offset = HeldFile(path), offset

    def read(self, until: float = math.inf) -> Iterator[Row]:
        """The whole rows written since the last call, that start before the byte `until`."""
        for line in self._lines():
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

    def _lines(self) -> Iterator[bytes]:
        position, rest = self.offset, b""
        while block := self._file.read(position, BLOCK_BYTES):
            position += len(block)
            whole, newline, rest = (rest + block).rpartition(b"\n")
            yield from io.BytesIO(whole + newline)
        if rest:
            yield rest
