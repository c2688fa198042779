"""Feeds TensorBoard from `metrics.jsonl`, without TensorFlow."""

import time
from contextlib import closing, suppress
from typing import Any

from rl_suite.runs.directory import Run
from rl_suite.runs.merging import MERGED
from rl_suite.runs.metrics import Tail


class EventFile:
    """One file for the whole run, which each attempt writes anew."""

    def __init__(self, run: Run) -> None:
        from tensorboard.compat.proto import event_pb2
        from tensorboard.summary.writer.record_writer import RecordWriter

        folder = run.path / "tensorboard"
        folder.mkdir(exist_ok=True)
        for old in folder.glob("events.out.tfevents.*.rl_suite"):
            old.unlink()
        self._protocol, self._rows = event_pb2, Tail(run.metrics_file)
        path = folder / f"events.out.tfevents.{int(time.time())}.rl_suite"
        self._writer = RecordWriter(path.open("wb"))
        self._write(file_version="brain.Event:2")
        self._write(step=0, session_log={"status": "START"})

    def refresh(self) -> None:
        for row in self._rows.read():
            if row.get("event") == "rollback":  # TensorBoard then drops what it has from this step
                self._write(step=row["env_steps"] + 1, session_log={"status": "START"})
            if MERGED in row and "episode/return" in row:  # a scalar can carry no weight
                row["system/merged_episodes"] = row[MERGED]
            numbers = ((k, v) for k, v in row.items() if "/" in k and isinstance(v, int | float))
            if values := [{"tag": key, "simple_value": value} for key, value in numbers]:
                self._write(step=row["env_steps"], summary={"value": values})
        self._writer.flush()

    def close(self) -> None:
        with suppress(OSError), closing(self._writer):  # a full disk is the run's to report
            self.refresh()

    def _write(self, **fields: Any) -> None:
        self._writer.write(
            self._protocol.Event(wall_time=time.time(), **fields).SerializeToString()
        )
