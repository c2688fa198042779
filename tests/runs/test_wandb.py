"""Reads back what the real W&B client wrote."""

import http.server
import json
import os
import struct
import threading
from pathlib import Path

import pytest
from harness import QUIET, probe, rows_with, train
from wandb.proto import wandb_internal_pb2

from rl_suite.cli.main import main
from rl_suite.runs.directory import Run
from rl_suite.runs.provenance import run_id

BLOCK, HEADER, WHOLE, LAST = 32768, 7, 1, 4
SHORT = ("env=cartpole", "total_steps=1600", "cluster.workers=2")


def read_records(run):
    """The records of the run's one `.wandb` file, which is framed as a LevelDB log."""
    (path,) = run.path.glob("wandb/offline-run-*/*.wandb")
    data, at, pending = path.read_bytes(), HEADER, b""
    while at + HEADER <= len(data):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, size, kind = struct.unpack_from("<IHB", data, at)
        pending += data[at + HEADER : at + HEADER + size]
        at += HEADER + size
        if kind in (WHOLE, LAST):
            yield wandb_internal_pb2.Record.FromString(pending)
            pending = b""


def of_kind(run, kind):
    return [getattr(r, kind) for r in read_records(run) if r.WhichOneof("record_type") == kind]


def as_dict(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_one_offline_run_holds_the_config_every_row_and_the_summary(capsys):
    labels = ("wandb.project=mine", "wandb.name=try 1 (b)", "wandb.group=g", "wandb.tags=[x,7]")
    run = train(*SHORT, "wandb.mode=auto", *labels)
    assert "W&B is offline (not logged in)" in capsys.readouterr().out

    record = of_kind(run, "run")[0]
    assert (record.run_id, record.project, record.run_group) == (run_id(run), "mine", "g")
    assert (record.display_name, record.tags) == ("try 1 (b)", ["x", "7"])
    assert as_dict(record.config.update)["algo"] == run.read_config()["algo"]
    assert ("*", "env_steps") in [(m.glob_name, m.step_metric) for m in of_kind(run, "metric")]

    history = [as_dict(row.item) for row in of_kind(run, "history")]
    logged = [{k: v for k, v in row.items() if not k.startswith("_")} for row in history]
    assert logged == rows_with(run, "env_steps")
    summary = as_dict(item for update in of_kind(run, "summary") for item in update.update)
    assert (summary["score"], summary["state"]) == (run.score, "finished")
    assert [end.exit_code for end in of_kind(run, "exit")] == [0]


def test_a_failed_run_is_failed_in_wandb():
    overrides = (*probe("Poisoned", period=1), "cluster=single", "wandb.mode=offline")
    assert main([*QUIET, *overrides, "run_dir=run"]) == 1
    assert [end.exit_code for end in of_kind(Run("run"), "exit")] == [1]


@pytest.fixture
def refusing_service(monkeypatch):
    """A local stand-in for W&B's service, which turns every request down."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.path)
            self.send_error(401)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        yield requests
        server.shutdown()


def test_a_login_goes_online_and_a_failure_there_falls_back(refusing_service, monkeypatch, capsys):
    key = "5ec2e7" + "0" * 34
    netrc = Path("netrc").absolute()
    host = os.environ["WANDB_BASE_URL"].removeprefix("http://")
    netrc.write_text(f"machine {host}\n  login user\n  password {key}\n")
    monkeypatch.setenv("NETRC", str(netrc))
    run = train(*SHORT, "wandb.mode=auto")
    assert "/graphql" in refusing_service
    assert "could not connect" in capsys.readouterr().out
    assert len(of_kind(run, "history")) == len(rows_with(run, "env_steps"))
    assert not [p for p in run.path.rglob("*") if p.is_file() and key.encode() in p.read_bytes()]


def test_training_finishes_when_wandb_cannot_even_start(capsys):
    assert train(*SHORT, "wandb.mode=offline", "wandb.project=no/slashes").state == "finished"
    assert "metrics.jsonl holds the whole record" in capsys.readouterr().err
