"""Where a run goes in W&B and what it is called there, which `wandb/run.json` remembers.

The config comes first, then the client's own settings, then what those were when the run last met
W&B. So a resume or an upload from another shell still finds the same run.
"""

import secrets
from typing import Any

import wandb

from rl_suite.runs.directory import Run
from rl_suite.runs.files import read_json, write_json
from rl_suite.runs.provenance import run_id
from rl_suite.schemas.tracking import MAX_TAG

PROJECT = "rl_suite"

_CLIENTS_NAMES = {
    "id": "run_id",
    "project": "project",
    "entity": "entity",
    "group": "run_group",
    "name": "run_name",
    "tags": "run_tags",
    "notes": "run_notes",
    "job_type": "run_job_type",
}


def identify(run: Run, is_live: bool) -> dict[str, Any]:
    """Arguments for `wandb.init`. An upload takes many runs, so it leaves WANDB_RUN_ID aside."""
    client, config = wandb.setup().settings, run.read_config()["wandb"]
    inherited = {key: getattr(client, name) for key, name in _CLIENTS_NAMES.items()}
    if not is_live:
        del inherited["id"]
    remembered = read_json(run.wandb_file) | _given(inherited)
    _remember(run, remembered)
    chosen = _given({key: config.get(key) for key in _CLIENTS_NAMES})
    if client.sweep_id:  # the client lets no run leave its sweep's project
        chosen = {key: value for key, value in chosen.items() if key not in ("project", "entity")}
    identity = {"id": run_id(run), "project": PROJECT, "name": run.path.name}
    identity |= {key: remembered[key] for key in _CLIENTS_NAMES if key in remembered} | chosen
    # A stored run may hold tags that the client refuses.
    return identity | {"tags": [tag[:MAX_TAG] for tag in identity.get("tags", ()) if tag]}


def renew(run: Run) -> None:
    """Gives the run a new id in W&B, which never takes that of a deleted run again."""
    run.sent_file.unlink(missing_ok=True)
    _remember(run, read_json(run.wandb_file) | {"id": secrets.token_hex(6)})


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _remember(run: Run, values: dict[str, Any]) -> None:
    if values != read_json(run.wandb_file):
        run.wandb_file.parent.mkdir(exist_ok=True)
        write_json(run.wandb_file, values)
