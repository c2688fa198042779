"""Feeds one W&B run from `metrics.jsonl`, in a process of its own.

It follows that file from an offset in bytes until its standard input closes, which also happens if
the launcher is killed.
"""

import contextlib
import os
import shlex
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

import psutil
import wandb

from rl_suite.errors import Refusal, RunError
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json, write_json
from rl_suite.runs.metrics import Tail
from rl_suite.runs.provenance import run_id
from rl_suite.tracking.wandb_identity import identify
from rl_suite.tracking.wandb_receipt import Receipt
from rl_suite.tracking.wandb_rows import POSITION, Outbox

RECORD = "_record_id"
"""In the summary: the run whose metrics file `POSITION` counts."""

CONNECT_SECONDS = 20
UPLOAD_RETRIES = 6
"""Of one request. The client's own default would keep `upload` waiting for days."""

ORPHAN_SECONDS = 8
"""How long it may outlive a killed launcher."""


def feed(run: Run, offset: int, complete: threading.Event) -> None:
    """Online, it starts with whatever earlier attempts did not send."""
    if (mode := _mode(run)) == "disabled":
        return
    identity = identify(run, is_live=True)
    client = _connect(run, identity, mode)
    is_online = client.settings.mode != "offline"
    outbox = Outbox(run.metrics_file, _received(client, run, identity) if is_online else offset)
    receipt, last_round = Receipt(Path(client.settings.log_internal)), False
    while not last_round:
        last_round = complete.wait(1.0)
        _log(client, run, outbox)
        if is_online and not receipt.failure:
            receipt.refresh()
            if receipt.failure:
                _tell_user(run, f"W&B takes no more rows ({receipt.failure}). {_advice(run)}")
    _finish(client, run)
    if is_online:
        _mark_sent(run, identity, outbox, receipt)


def upload(run: Run) -> str | None:
    """Sends what W&B lacks of the metrics. The run's address, or None if there was nothing."""
    identity = identify(run, is_live=False)
    if (sent := _sent(run, identity)) and not any(Tail(run.metrics_file, sent).read()):
        return None
    try:
        client = _start(run, identity, "online", x_file_stream_retry_max=UPLOAD_RETRIES)
    except wandb.Error as error:
        wandb.teardown()
        raise RunError(f"{error} (If the run was deleted in W&B, add --anew.)") from error
    url, receipt = client.url, Receipt(Path(client.settings.log_internal))
    try:
        outbox = Outbox(run.metrics_file, _received(client, run, identity))
        _log(client, run, outbox)
    finally:
        _finish(client, run)
    _mark_sent(run, identity, outbox, receipt)
    return url


def _destination(identity: dict[str, Any]) -> list[str | None]:
    return [identity.get(key) for key in ("entity", "project", "id")]


def _sent(run: Run, identity: dict[str, Any]) -> int:
    """How many bytes of metrics had arrived there when a client last finished in good order."""
    mark, here = read_json(run.sent_file), _destination(identity)
    return mark.get("bytes", 0) if mark.get("to", here) == here else 0


def _received(client: wandb.Run, run: Run, identity: dict[str, Any]) -> int:
    """Those, or more if the summary of a resumed run shows that a client got further and failed."""
    is_own = client.summary.get(RECORD) in (None, run_id(run))
    received = max(_sent(run, identity), is_own * (client.summary.get(POSITION) or 0))
    client.summary.update({RECORD: run_id(run), POSITION: received})
    return received


def _mark_sent(run: Run, identity: dict[str, Any], outbox: Outbox, receipt: Receipt) -> None:
    receipt.refresh()
    if not receipt.is_complete:
        cause = receipt.failure or "its client's log does not confirm them"
        raise RunError(f"W&B did not take all the rows ({cause}). {_advice(run)}")
    run.sent_file.parent.mkdir(exist_ok=True)
    write_json(run.sent_file, {"bytes": outbox.offset, "to": _destination(identity)}, durable=False)


def _log(client: wandb.Run, run: Run, outbox: Outbox) -> None:
    for row in outbox.take():
        client.log({k: _shown(run, k, value) for k, value in row.items() if value is not None})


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
    # A sweep would queue a pre-empted run again, even one that it stopped itself.
    if run.state == "interrupted" and not client.settings.sweep_id:
        client.mark_preempting()
    client.finish(exit_code=0 if run.state == "finished" else 1)


def _shown(run: Run, key: str, value: Any) -> Any:
    """A picture in place of its path."""
    if not key.startswith("media/") or not (path := run.media / Path(value).name).is_file():
        return value
    kind: Any = path.suffix[1:]
    return wandb.Video(str(path), format=kind) if kind in ("gif", "mp4") else wandb.Image(str(path))


def _mode(run: Run) -> str:
    mode = run.read_config()["wandb"]["mode"]
    mode = wandb.setup().settings.mode if mode == "auto" else mode
    return "offline" if mode == "dryrun" else mode


def _connect(run: Run, identity: dict[str, Any], mode: str) -> wandb.Run:
    """Online if that is wanted and possible, and offline otherwise. Never prompts."""
    for key in ("project", "entity"):
        if run.read_config()["wandb"][key] not in (None, identity.get(key)):
            _tell_user(run, f"wandb.{key} has no effect, since a W&B sweep has its own {key}.")
    reason = ""
    if mode != "offline":
        try:
            if is_logged_in():
                client = _start(run, identity, mode)
                _tell_user(run, f"W&B: {client.url}")
                return client
            reason = " (not logged in)"
        except Exception:
            traceback.print_exc()
            wandb.teardown()
            reason = " (it could not connect: see logs/wandb.log)"
    client = _start(run, identity, "offline")
    _tell_user(run, f"W&B is offline{reason}. {_advice(run)}")
    return client


def _advice(run: Run) -> str:
    return f"Upload later with: python -m rl_suite upload {shlex.quote(str(run))}"


def _start(run: Run, identity: dict[str, Any], mode: Any, **more: Any) -> wandb.Run:
    """Each of the suite's preferences gives way to the user's own setting of the client."""
    preferred: dict[str, Any] = more | {
        "root_dir": str(run.path),
        "resume": None if mode == "offline" else "allow",
        "init_timeout": CONNECT_SECONDS,
        "console": "off",
        "silent": True,
        "disable_git": True,
    }
    users = wandb.setup().settings.model_fields_set
    client = wandb.init(
        **identity,
        mode=mode,
        config=run.read_config(),
        allow_val_change=True,
        settings=wandb.Settings(**{k: v for k, v in preferred.items() if k not in users}),
    )
    client.define_metric("env_steps")
    client.define_metric("*", step_metric="env_steps")
    return client


def is_logged_in() -> bool:
    """Raises a `Refusal` if the client finds credentials that it will not use."""
    from wandb.sdk.lib import wbauth

    host = wandb.setup().settings.base_url
    try:
        found = wbauth.authenticate_session(
            host=host, source="rl_suite", prompt=False, update_session=False
        )
    except wandb.errors.AuthenticationError as error:
        raise Refusal(f"W&B cannot use your login: {error}") from None
    return found is not None


def _tell_user(run: Run, text: str) -> None:
    with run.notices_file.open("a") as file:
        file.write(text + "\n")


def main(path: str, offset: str, launcher_pid: str) -> None:
    complete = threading.Event()

    def watch_launcher() -> None:
        os.read(0, 1)
        complete.set()
        pause = threading.Event()
        with contextlib.suppress(psutil.NoSuchProcess):
            launcher = psutil.Process(int(launcher_pid))
            while launcher.is_running() and launcher.status() != psutil.STATUS_ZOMBIE:
                pause.wait(0.2)
        pause.wait(ORPHAN_SECONDS)
        os._exit(1)

    threading.Thread(target=watch_launcher, daemon=True).start()
    feed(Run(path), int(offset), complete)
    wandb.teardown()  # a forked process runs no exit handlers


if __name__ == "__main__":
    main(*sys.argv[1:])
