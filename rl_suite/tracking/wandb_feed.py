"""Feeds one W&B run from `metrics.jsonl`: `python -m rl_suite.tracking.wandb_feed RUN OFFSET`.

It follows the record from byte OFFSET until its standard input closes, which also happens if the
launcher is killed.
"""

import os
import shlex
import sys
import threading
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import wandb

from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json, write_json
from rl_suite.runs.metrics import Row, Tail
from rl_suite.runs.provenance import run_id

POSITION = "_record_bytes"
CONNECT_SECONDS = 20
ORPHAN_SECONDS = 8
"""How long it may outlive a killed launcher."""


class OncePerStep:
    """W&B cannot take rows back, so after a rollback it gets none for steps that it already has."""

    def __init__(self) -> None:
        self._furthest = self._known = -1
        self._evaluated: set[tuple[int, bool]] = set()

    def __call__(self, row: Row) -> bool:
        step = row["env_steps"]
        if row.get("event") == "rollback":
            self._known = self._furthest
            return True
        if "eval/return" in row or "media/video" in row:
            is_new = (key := (step, "eval/return" in row)) not in self._evaluated
            self._evaluated.add(key)
            return is_new
        self._furthest = max(self._furthest, step)
        return step > self._known


def feed(run: Run, offset: int, complete: threading.Event) -> None:
    """Online, it starts with whatever earlier attempts did not send."""
    client = _connect(run, run.read_config())
    is_online = client.settings.mode == "online"
    tail, is_news = _follow(run, _received(client, run) if is_online else offset)
    last_round = False
    while not last_round:
        last_round = complete.wait(1.0)
        _log(client, run, filter(is_news, tail.read()), tail)
    _finish(client, run)
    if is_online:
        _mark_sent(run, tail)


def upload(run: Run) -> str | None:
    """Sends what W&B lacks of the record. The run's address, or None if there was nothing."""
    if _sent(run) and not any(Tail(run.metrics_file, _sent(run)).read()):
        return None
    client = _start(run, run.read_config(), "online")
    url = client.url
    try:
        tail, is_news = _follow(run, _received(client, run))
        _log(client, run, filter(is_news, tail.read()), tail)
    finally:
        _finish(client, run)
    _mark_sent(run, tail)
    return url


def _follow(run: Run, offset: int) -> tuple[Tail, OncePerStep]:
    tail, is_news = Tail(run.metrics_file), OncePerStep()
    for row in tail.read(until=offset):
        is_news(row)
    return tail, is_news


def _sent(run: Run) -> int:
    """How many bytes of the record a client had delivered when it last finished in good order."""
    return read_json(run.sent_file).get("bytes", 0)


def _received(client: wandb.Run, run: Run) -> int:
    """Those, or more if the summary of a resumed run shows that a killed client got further."""
    return max(_sent(run), client.summary.get(POSITION) or 0)


def _mark_sent(run: Run, tail: Tail) -> None:
    run.sent_file.parent.mkdir(exist_ok=True)
    write_json(run.sent_file, {"bytes": tail.offset}, durable=False)


def _log(client: wandb.Run, run: Run, rows: Iterable[Row], source: Tail) -> None:
    for row in rows:
        shown = {key: _shown(run, key, value) for key, value in row.items() if value is not None}
        client.log(shown | {POSITION: source.offset})


def _finish(client: wandb.Run, run: Run) -> None:
    status = run.status()
    keys = ("state", "score", "env_steps", "episodes", "seconds", "restarts", "error")
    client.summary.update({key: status[key] for key in keys if status.get(key) is not None})
    if status.get("simulated"):
        client.summary["simulated"] = True
        client.tags = (*(client.tags or ()), "simulated")
    best = Checkpoints(run).best_file
    if run.state == "finished" and run.read_config()["wandb"].get("artifact") and best.exists():
        artifact = wandb.Artifact(f"best-{run_id(run)}", "model")
        for path in (run.config_file, run.spaces_file, best):  # enough for `eval DIR --best`
            artifact.add_file(str(path), path.relative_to(run.path).as_posix())
        client.log_artifact(artifact)
    if run.state == "interrupted":
        client.mark_preempting()
    client.finish(exit_code=0 if run.state == "finished" else 1)


def _shown(run: Run, key: str, value: Any) -> Any:
    """A picture in place of its path."""
    if not key.startswith("media/") or not (path := run.media / Path(value).name).is_file():
        return value
    kind: Any = path.suffix[1:]
    return wandb.Video(str(path), format=kind) if kind in ("gif", "mp4") else wandb.Image(str(path))


def _connect(run: Run, config: dict[str, Any]) -> wandb.Run:
    """Online if that is wanted and possible, and offline otherwise. Never prompts."""
    mode = config["wandb"]["mode"]
    if mode == "auto":
        mode = os.environ.get("WANDB_MODE") or "online"
    reason = ""
    if mode == "online" and not is_logged_in():
        mode, reason = "offline", " (not logged in)"

    if mode == "online":
        try:
            client = _start(run, config, mode)
            _tell_user(run, f"W&B: {client.url}")
            return client
        except Exception:
            traceback.print_exc()
            wandb.teardown()
            mode, reason = "offline", " (it could not connect: see logs/wandb.log)"
    client = _start(run, config, mode)
    if mode != "disabled":
        command = f"python -m rl_suite upload {shlex.quote(str(run))}"
        _tell_user(run, f"W&B is offline{reason}. Upload later with: {command}")
    return client


def _start(run: Run, config: dict[str, Any], mode: Any) -> wandb.Run:
    settings = config["wandb"]
    client = wandb.init(
        id=run_id(run),
        resume="allow" if mode == "online" else None,
        mode=mode,
        dir=run.path,
        config=config,
        allow_val_change=True,
        project=settings["project"],
        entity=settings["entity"],
        group=settings["group"],
        name=settings["name"] or run.path.name,
        tags=settings["tags"],
        settings=wandb.Settings(
            init_timeout=CONNECT_SECONDS, console="off", silent=True, disable_git=True
        ),
    )
    client.define_metric("env_steps")
    client.define_metric("*", step_metric="env_steps")
    return client


def is_logged_in() -> bool:
    from wandb.sdk.lib import wbauth

    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    return bool(wbauth.read_netrc_auth(host=wandb.setup().settings.base_url))


def _tell_user(run: Run, text: str) -> None:
    with run.notices_file.open("a") as file:
        file.write(text + "\n")


def main() -> None:
    complete, launcher = threading.Event(), os.getppid()

    def watch_launcher() -> None:
        os.read(0, 1)
        complete.set()
        pause = threading.Event()
        while os.getppid() == launcher:
            pause.wait(0.2)
        pause.wait(ORPHAN_SECONDS)
        os._exit(1)

    threading.Thread(target=watch_launcher, daemon=True).start()
    feed(Run(sys.argv[1]), int(sys.argv[2]), complete)


if __name__ == "__main__":
    main()
