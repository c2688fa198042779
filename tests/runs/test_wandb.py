"""Reads back what the real W&B client wrote."""

import http.server
import json
import math
import struct
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from pathlib import Path

import psutil
import pytest
import yaml
from harness import CARTPOLE, QUIET, launcher, probe, refusal, rows_with, train, wait_for
from wandb.proto import wandb_internal_pb2
from wandb_service import Service

from rl_suite.cli.main import main
from rl_suite.runs.directory import Run
from rl_suite.runs.merging import weight
from rl_suite.runs.metrics import append_rows
from rl_suite.runs.provenance import run_id
from rl_suite.tracking.wandb_rows import POSITION, Outbox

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


def test_one_offline_run_holds_the_config_every_row_and_the_summary(capsys, monkeypatch):
    for name in ("PROJECT", "NAME", "RUN_GROUP", "TAGS"):
        monkeypatch.setenv(f"WANDB_{name}", "overridden")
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


@pytest.fixture
def service(monkeypatch):
    """The stand-in, with the user logged in to it as `wandb login` would leave them."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.refuses = [], False
        server.rows, server.summaries, server.deleted = defaultdict(list), {}, set()
        server.batches_left, server.sweep, server.commands = math.inf, None, [[]]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, netrc = f"127.0.0.1:{server.server_port}", Path("netrc").absolute()
        netrc.write_text(f"machine {host}\n  login user\n  password {KEY}\n")
        monkeypatch.setenv("NETRC", str(netrc))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://{host}")
        yield server
        server.shutdown()


@pytest.mark.parametrize("kept_in", ["netrc", "settings"])
def test_a_user_who_is_logged_in_gets_every_row_online(kept_in, service, capsys, monkeypatch):
    if kept_in == "settings":
        Path("netrc").unlink()
        Path("settings").write_text(f"[default]\napi_key = {KEY}\n")
        monkeypatch.setenv("WANDB_CONFIG_DIR", str(Path.cwd()))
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


def test_a_key_that_the_client_cannot_use_is_named(service, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "short")
    run = train(*SHORT, "wandb.mode=auto")
    assert len(of_kind(run, "history")) == len(steps(run))
    assert "WANDB_API_KEY invalid" in upload(status=2) and not service.requests


def test_training_finishes_when_wandb_cannot_even_start(capsys, monkeypatch):
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "soon")
    assert train(*SHORT, "wandb.mode=offline").state == "finished"
    assert "metrics.jsonl holds the whole record" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("wandb.tags", f"[a,{'b' * 65}]", "65 characters"),
        ("wandb.tags", "['']", "0 characters"),
        ("WANDB_TAGS", "a," + "b" * 65, "65 characters"),
        ("wandb.project", "no/slashes", "none of /"),
        ("WANDB_PROJECT", "p" * 129, "up to 128"),
        ("WANDB_RUN_ID", "a:b", "none of :"),
    ],
)
def test_what_the_client_would_refuse_is_refused_first(key, value, words, capsys, monkeypatch):
    if key.isupper():
        monkeypatch.setenv(key, value)
    given = [f"{key}={value}"] * key.islower()
    message = refusal(capsys, *SHORT, "run_dir=run", *given)
    assert key in message and words in message and not Path("run").exists()


def history(service):
    return [row["env_steps"] for rows in service.rows.values() for row in rows]


def steps(run):
    return [row["env_steps"] for row in rows_with(run, "env_steps")]


def upload(*options, status=0):
    with launcher("upload", ".", *options) as process:
        output = process.communicate(timeout=120)[0]
    assert process.returncode == status, output
    return output


def created(service):
    """What the client said of the run that it last opened."""
    asked = (body["variables"] for _, body in service.requests if "upsertBucket" in str(body))
    return [variables for variables in asked if variables.get("displayName")][-1]


@pytest.mark.slow
def test_no_row_is_lost_when_every_process_is_signalled(service):
    run = Run("run")
    with launcher(
        *QUIET, *CARTPOLE, "total_steps=1e9", "wandb.mode=online", "run_dir=run"
    ) as process:
        wait_for(lambda: history(service))
        for each in (own := psutil.Process(process.pid), *own.children(recursive=True)):
            each.terminate()  # as SLURM does at a pre-emption
        output = process.communicate(timeout=60)[0]
    assert run.state == "interrupted", output
    upload()
    arrived = (row for rows in service.rows.values() for row in rows if "episode/return" in row)
    assert sum(map(weight, arrived)) >= len(rows_with(run, "episode/return")) > 0
    assert history(service)[-1] == steps(run)[-1]


# The client names its folder after the second in which it starts, which is here always the same.
IN_ONE_SECOND = """
import sys, wandb
from rl_suite.cli.main import main
wandb.Settings.timespec = property(lambda _: "20000101_000000")
sys.exit(main(["upload", "."]))
"""


def test_only_what_arrived_counts_as_sent(service, capsys):
    def upload(status=0):
        command = [sys.executable, "-c", IN_ONE_SECOND]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    service.batches_left = 0
    run = train(*SHORT, "wandb.mode=online")
    assert "`upload` sends the rest" in capsys.readouterr().err
    assert "403 Forbidden" in upload(status=1) and not history(service)
    service.batches_left = math.inf
    assert "run is at" in upload()
    assert history(service) == steps(run)
    assert len(list(run.path.glob("wandb/run-20000101_000000-*"))) == 2


@pytest.mark.slow
def test_a_stream_that_dies_midway_is_reported_and_later_continued(service):
    run, endless = Run("run"), (*probe("Dice"), "cluster=single", "total_steps=1e12")
    with launcher(*QUIET, *endless, "wandb.mode=online", "run_dir=run") as process:
        wait_for(lambda: history(service) and service.summaries)
        service.batches_left = 0
        wait_for(lambda: "takes no more rows" in run.notices_file.read_text())
        process.terminate()
        process.communicate(timeout=60)
    arrived, service.batches_left = len(history(service)), math.inf
    upload()
    (rows,) = service.rows.values()
    episodes = sum(weight(row) for row in rows if "episode/return" in row)
    assert arrived < len(rows) and episodes == run.status()["episodes"]


@pytest.mark.slow
def test_the_clients_own_settings_decide_and_are_remembered(service, monkeypatch):
    subprocess.run([sys.executable, "-m", "wandb", "offline"], check=True, capture_output=True)
    own = {"PROJECT": "theirs", "NAME": "n", "TAGS": "a,b", "RUN_GROUP": "g", "RUN_ID": "id7"}
    with monkeypatch.context() as patch:
        for name, value in own.items():
            patch.setenv(f"WANDB_{name}", value)
        run = train(*SHORT, "wandb.mode=auto")
    record = of_kind(run, "run")[0]
    assert not service.requests
    assert (record.project, record.display_name, record.tags) == ("theirs", "n", ["a", "b"])
    assert (record.run_group, record.run_id) == ("g", "id7")

    upload()
    keys = ("project", "displayName", "tags", "groupName", "name")
    assert [created(service)[key] for key in keys] == ["theirs", "n", ["a", "b"], "g", "id7"]
    train("total_steps=3200", "wandb.mode=online")
    assert list(service.rows) == ["id7"] and history(service) == steps(run)

    monkeypatch.setenv("WANDB_MODE", "disabled")
    assert not (train(*SHORT, "wandb.mode=auto", run_dir="quiet").path / "wandb").exists()


@pytest.mark.slow
@pytest.mark.thorough
def test_a_run_that_was_deleted_there_is_uploaded_anew(service):
    run = train(*SHORT, "wandb.mode=offline")
    run.config_file.write_text(
        run.config_file.read_text().replace("tags: []", f"tags: [{'t' * 65}]")
    )
    service.deleted.add(run_id(run))
    assert "--anew" in upload(status=1)
    upload("--anew")
    assert history(service) == steps(run) and run_id(run) not in service.rows
    assert (created(service)["project"], created(service)["tags"]) == ("rl_suite", ["t" * 64])
    assert "is there already" in upload()
    upload("--anew")
    assert len(service.rows) == 2 and history(service) == 2 * steps(run)


@pytest.mark.slow
def test_a_sweeps_agent_gets_its_run(service):
    fixed = [*QUIET, *SHORT, "cluster=single", "wandb.mode=auto", "run_dir=run"]
    command = [sys.executable, "-m", "rl_suite", *fixed, "${args}"]
    service.sweep = yaml.safe_dump({"command": command})
    chosen = {"algo.lr": {"value": 0.002}, "seed": {"value": 3}}
    service.commands = [[{"type": "run", "run_id": "chosen", "program": "", "args": chosen}], []]
    agent = [sys.executable, "-m", "wandb", "agent", "--count=1", "me/p/sweep1"]
    done = subprocess.run(agent, capture_output=True, text=True, timeout=200)
    run = Run("run")
    assert run.state == "finished", done.stderr
    assert (run.read_config()["algo"]["lr"], run.read_config()["seed"]) == (0.002, 3)
    assert [created(service)[key] for key in ("name", "sweep", "project")] == [
        "chosen",
        "sweep1",
        "p",
    ]
    assert history(service) == steps(run)
    assert json.loads(service.summaries["chosen"])["score"] == run.score


def test_wandb_gets_under_a_thousand_rows_a_minute_with_the_same_count_and_mean():
    record, rows = Path("metrics.jsonl"), []
    for tick in range(360):
        stamp = {"env_steps": 100 * tick, "seconds": tick / 2, "attempt": 0}
        episodes = range(2 if tick < 60 else 40)
        rows += [stamp | {"episode/return": tick * n, "worker": n % 20} for n in episodes]
        rows += [stamp | {"episode/return": 0.5, "worker": 0, "merged": 7}] * (tick > 300)
        rows += [stamp | {"train/loss": 1}] * (tick % 4 == 0)
    append_rows(record, rows)
    sent = list(Outbox(record, 0).take())

    def totals(rows):
        episodes = [row for row in rows if "episode/return" in row]
        score = sum(weight(row) * row["episode/return"] for row in episodes)
        return sum(map(weight, episodes)), round(score), len(rows) - len(episodes)

    assert max(Counter(row["seconds"] // 60 for row in sent).values()) < 1000
    assert totals(sent) == totals(rows)
    assert not any("merged" in row for row in sent if row["seconds"] < 30)
    for cut in range(0, len(sent), 37):  # a client that fails after any row loses no later one
        rest = list(Outbox(record, sent[cut][POSITION]).take())
        assert totals(sent[: cut + 1] + rest)[0] >= totals(rows)[0]


@pytest.mark.slow
def test_a_resumed_offline_run_is_uploaded_as_one_and_only_once(service, capsys, monkeypatch):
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
