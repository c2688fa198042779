import errno
import json
import os
import pickle
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.errors import Refusal, RunError
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints, Header
from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import Tail, append_rows, read_rows


def at(step, value=1.0):
    return Checkpoint(Header(step, 0, 0.0), {"agent": {"weights": np.full(1000, value)}})


@pytest.fixture
def checkpoints():
    run = Run("run")
    with run.locked():
        saved = Checkpoints(run)
        for step in (5, 10, 200):
            saved.save(at(step), keep=2)
        yield saved


def test_only_the_newest_are_kept(checkpoints):
    assert list(checkpoints.files()) == [10, 200]
    with pytest.raises(Refusal, match=r"It has \[10, 200\]"):
        checkpoints.choose(step=5)


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:4000] + b"?" + b[4001:]]
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(checkpoints, damage, caplog):
    newest = checkpoints.files()[200]
    newest.write_bytes(damage(newest.read_bytes()))
    assert checkpoints.choose().header.env_steps == 10
    assert "is damaged" in caplog.text
    checkpoints.save(at(20), keep=2)
    assert list(checkpoints.files()) == [10, 20]


def test_a_full_disk_and_nan_harm_no_earlier_checkpoint(checkpoints, monkeypatch):
    with pytest.raises(RunError, match="agent/weights is not finite"):
        checkpoints.save(at(300, np.nan), keep=1)

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RunError, match="No space left"):
        checkpoints.save(at(300), keep=1)
    assert len(os.listdir("run/checkpoints")) == 2
    assert checkpoints.choose().header.env_steps == 200


def test_a_pickle_in_a_checkpoint_is_not_loaded(checkpoints, monkeypatch):
    with zipfile.ZipFile(checkpoints.files()[200], "a") as zipped, zipped.open("a/b.npy", "w") as f:
        np.lib.format.write_array(f, np.array([{}], object), allow_pickle=True)
    unpickled = []
    monkeypatch.setattr(pickle, "load", lambda *args, **kwargs: unpickled.append(args))
    assert checkpoints.choose().header.env_steps == 10
    assert not unpickled


def test_a_second_launcher_is_refused(checkpoints):
    with pytest.raises(Refusal, match="in use"), Run("run").locked():
        pass


def test_readers_drop_superseded_rows_and_torn_lines(tmp_path):
    path, tail = tmp_path / "metrics.jsonl", Tail(tmp_path / "metrics.jsonl")
    append_rows(path, [{"env_steps": 10}, {"env_steps": 30}])
    with path.open("a") as file:
        file.write('{"env_steps": 4')
    assert [row["env_steps"] for row in tail.read()] == [10, 30]
    append_rows(path, [{"env_steps": 20, "event": "rollback"}, {"env_steps": 25, "x": np.nan}])
    assert [row["env_steps"] for row in tail.read()] == [20, 25]
    assert [row["env_steps"] for row in read_rows(path)] == [10, 20, 25]
    assert json.loads(path.read_text().splitlines()[-1])["x"] is None


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from(["rollback", None]))))
def test_a_row_stands_unless_a_later_rollback_is_to_before_it(entries):
    rows = [{"env_steps": step, "event": event} for step, event in entries]
    standing = [
        row
        for index, row in enumerate(rows)
        if not any(event and step < row["env_steps"] for step, event in entries[index:])
    ]
    with tempfile.TemporaryDirectory() as folder:
        append_rows(Path(folder, "metrics"), rows)
        assert read_rows(Path(folder, "metrics")) == standing
