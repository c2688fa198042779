"""Plans a job: composes or reloads its config, fills in what is automatic, and checks it all."""

import datetime
import logging
import os
import secrets
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rl_suite.config.checks import check_job
from rl_suite.config.compose import Composer
from rl_suite.config.overrides import normalize, parse
from rl_suite.config.resume import require_same_experiment, resumed_values
from rl_suite.envs.base import describe_env
from rl_suite.errors import Refusal
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import read_trusted_config
from rl_suite.runtime.job import Job
from rl_suite.runtime.resources import usable_cores
from rl_suite.schemas.run import BUDGETS, MAX_WORKERS
from rl_suite.schemas.validation import flatten, merge, validate

log = logging.getLogger(__name__)

MIN_KEY_LENGTH = 20


def plan(overrides: Sequence[str], composer: Composer, trust: bool = False) -> Job:
    """The job that the overrides describe. Writes nothing."""
    overrides = [normalize(override) for override in overrides]
    parsed = {override.key_or_group: override.value() for override in parse(overrides)}
    run_dir = parsed.get("run_dir")
    values: dict[str, Any] = {}
    if not (isinstance(run_dir, str) and Run(run_dir).exists()):
        if run_dir and len(overrides) == 1 and not os.path.isdir(Run(str(run_dir))):
            log.warning("%s holds no run to resume, so a new one starts there.", run_dir)
        values = composer.compose(overrides)
        run_dir = values["run_dir"]
    run = Run(str(run_dir) if run_dir else _new_directory(values))

    stored = None
    if run.exists():
        stored = read_trusted_config(run, trust)
        values = resumed_values(run, stored, overrides, composer)
    else:
        _require_unclaimed(run)

    _require_no_secret(values)
    config = validate(_fill_in(values, run, cluster_was_named="cluster" in parsed))
    has_started = stored is not None and bool(Checkpoints(run).files())
    if stored and has_started:
        require_same_experiment(run, stored, config)
    job = Job(config, describe_env(config.env), run)
    if has_started and (difference := run.read_spec().mismatch(job.spec)):
        raise Refusal(f"The environment no longer fits the agent of {run}, {difference}.")
    check_job(job, composer)
    return job


def _fill_in(values: dict[str, Any], run: Run, cluster_was_named: bool) -> dict[str, Any]:
    changes: dict[str, Any] = {"run_dir": str(run.path)}
    if values.get("init_from"):
        changes["init_from"] = str(Run(str(values["init_from"])).path)
    if all(values.get(key) is None for key in BUDGETS) and isinstance(values.get("env"), dict):
        changes["total_steps"] = values["env"].get("default_steps")
    if isinstance(cluster := values.get("cluster"), dict):
        if sys.platform != "linux" and not cluster.get("in_process"):
            if cluster_was_named:
                raise Refusal(f"cluster={cluster['name']} needs Linux. Use cluster=single.")
            log.warning("Clusters need Linux, so this runs as cluster=single.")
            changes["cluster"] = {"name": "single", "in_process": True, "ps": 1, "workers": 1}
        elif cluster.get("workers") is None:
            changes["cluster"] = {"workers": min(usable_cores(), MAX_WORKERS)}
    return merge(values, changes)


def _require_no_secret(values: dict[str, Any]) -> None:
    """A config is stored, printed and uploaded."""
    if len(secret := os.environ.get("WANDB_API_KEY", "")) >= MIN_KEY_LENGTH:
        for key, value in flatten(values).items():
            if secret in str(value):
                raise Refusal(f"{key} holds your W&B key. Leave that in WANDB_API_KEY alone.")


def _new_directory(values: dict[str, Any]) -> Path:
    names = (values.get(group) for group in ("env", "algo"))
    what = "-".join(str(section["name"]) for section in names if isinstance(section, dict))
    when = datetime.datetime.now().strftime("%Y%m%d-%H%M%S")
    return Path("outputs", f"{what.replace('/', '-')}-{when}-{secrets.token_hex(2)}")


def _require_unclaimed(run: Run) -> None:
    """A new run may share a directory with the user's files, but never overwrite one."""
    if os.path.exists(run.path) and not run.path.is_dir():
        raise Refusal(f"run_dir {run} is a file, not a directory.")
    files = (run.status_file, run.metrics_file, run.provenance_file, run.spaces_file)
    taken = [path.name for path in files if os.path.exists(path)]
    if os.path.isdir(run.checkpoints) and any(run.checkpoints.iterdir()):
        taken.append(run.checkpoints.name)
    if taken:
        raise Refusal(
            f"run_dir {run} has {', '.join(taken)} but no config.yaml, so it is neither a run "
            "to resume nor free for a new one. Choose another."
        )
