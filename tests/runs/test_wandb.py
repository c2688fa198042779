"""Reads back what the real W&B client wrote."""

import gzip
import http.server
import json
import struct
import threading
from pathlib import Path

import pytest
from harness import CARTPOLE, QUIET, launcher, probe, rows_with, train
from wandb.proto import wandb_internal_pb2

from rl_suite.cli.main import main
from rl_suite.runs.directory import Run
from rl_suite.runs.provenance import run_id

BLOCK, HEADER, WHOLE, LAST = 32768, 7, 1, 4
SHORT = (*CARTPOLE, "total_steps=1600", "cluster.workers=2")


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


def test_videos_and_the_best_checkpoint_go_there_on_request():
    run = train(*SHORT, "wandb.mode=offline", "wandb.artifact=true", "eval.video=true")
    (artifact,) = of_kind(run, "artifact")
    names = sorted(entry.path for entry in artifact.manifest.contents)
    assert names == ["checkpoints/best.npz", "config.yaml", "spaces.json"]
    assert list(run.path.glob("wandb/offline-*/files/media/**/*.mp4"))


def test_a_failed_run_is_failed_in_wandb():
    overrides = (*probe("Poisoned", period=1), "cluster=single", "wandb.mode=offline")
    assert main([*QUIET, *overrides, "run_dir=run"]) == 1
    assert [end.exit_code for end in of_kind(Run("run"), "exit")] == [1]


KEY = "5ec2e7" + "0" * 34


class Service(http.server.BaseHTTPRequestHandler):
    """A local stand-in for W&B's service: one answer that has every field the client asks for."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        self.server.requests.append((self.path, json.loads(body)))
        if self.server.refuses:
            return self.send_error(401)
        owner = {"id": "1", "name": "me"}
        bucket = {"id": "1", "name": "x", "project": {"id": "1", "name": "p", "entity": owner}}
        data = {
            "viewer": {"id": "1", "entity": "me", "username": "me", "teams": {"edges": []}},
            "upsertBucket": {"bucket": bucket, "inserted": True},
            "createRunFiles": {"runID": "1", "uploadHeaders": [], "files": []},
        }
        answer = json.dumps({"data": data} if self.path == "/graphql" else {}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service(monkeypatch):
    """The stand-in, with the user logged in to it as `wandb login` would leave them."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.refuses = [], False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, netrc = f"127.0.0.1:{server.server_port}", Path("netrc").absolute()
        netrc.write_text(f"machine {host}\n  login user\n  password {KEY}\n")
        monkeypatch.setenv("NETRC", str(netrc))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://{host}")
        yield server
        server.shutdown()


def test_a_user_who_is_logged_in_gets_every_row_online(service, capsys):
    run = train(*SHORT, "wandb.mode=auto")
    assert "W&B: http://127.0.0.1" in capsys.readouterr().out
    assert history(service) == [row["env_steps"] for row in rows_with(run, "env_steps")]
    assert not [p for p in run.path.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


def test_a_refused_login_falls_back_to_offline(service, capsys):
    service.refuses = True
    run = train(*SHORT, "wandb.mode=auto")
    assert service.requests
    assert "could not connect" in capsys.readouterr().out
    assert len(of_kind(run, "history")) == len(rows_with(run, "env_steps"))


def test_training_finishes_when_wandb_cannot_even_start(capsys):
    assert train(*SHORT, "wandb.mode=offline", "wandb.project=no/slashes").state == "finished"
    assert "metrics.jsonl holds the whole record" in capsys.readouterr().err


def history(service):
    streamed = [body for path, body in service.requests if path.endswith("/file_stream")]
    chunks = (body.get("files", {}).get("wandb-history.jsonl", {}) for body in streamed)
    return [json.loads(line)["env_steps"] for chunk in chunks for line in chunk.get("content", [])]


def test_a_resumed_offline_run_is_uploaded_as_one_and_only_once(service, capsys, monkeypatch):
    def upload():
        with launcher("upload", ".") as process:
            output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output
        return output

    run = train(*SHORT, "wandb.mode=offline")
    train("total_steps=3200", "wandb.mode=offline")
    assert "python -m rl_suite upload run" in capsys.readouterr().out and not service.requests
    assert "run is at http://127.0.0.1" in upload()
    assert "is there already" in upload()
    assert history(service) == [row["env_steps"] for row in rows_with(run, "env_steps")]
    ids = {path.split("/")[-2] for path, _ in service.requests if path.endswith("/file_stream")}
    assert len(ids) == 1

    monkeypatch.delenv("NETRC")
    with launcher("upload", ".") as process:
        assert "wandb login" in process.communicate(timeout=120)[0] and process.returncode == 2
