"""One job of a sweep, as whichever launcher runs it sees it."""

import atexit
import functools
import hashlib
import os
import re
import signal
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from rl_suite.config.compose import Composer
from rl_suite.config.overrides import normalize
from rl_suite.config.plan import plan
from rl_suite.control.starting import start
from rl_suite.errors import Refusal, RunError
from rl_suite.runtime.launcher.launch import Ending
from rl_suite.schemas.run import BUDGETS
from rl_suite.sweeps.isolation import can_isolate, in_a_fork, start_beside_tensorflow

MAX_NAME = 120


def naming_overrides(overrides: Iterable[str]) -> list[str]:
    """Those that say what a job is, and so stay when the sweep or a budget grows."""
    return sorted(
        text
        for text in (override.lstrip("+") for override in overrides)
        if not text.startswith(("wandb.", "hydra", "dry_run="))
        and text.partition("=")[0] not in BUDGETS
    )


def job_directory(overrides: Iterable[str]) -> str:
    exact = ",".join(naming_overrides(overrides)) or "default"
    name = re.sub(r"[^A-Za-z0-9_.,=+-]+", "_", exact)[:MAX_NAME]
    return name if name == exact else f"{name}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


def own_overrides(config: DictConfig, settings: DictConfig) -> list[str]:
    """A job's, with its directory and W&B group. `settings` is Hydra's section of `config`."""
    # Under hydra.job.chdir, the working directory is no longer the command's.
    folder = os.path.abspath(Path(settings.runtime.cwd, os.path.expanduser(settings.sweep.dir)))
    has_group = config.wandb.group or os.environ.get("WANDB_RUN_GROUP")
    group = [] if has_group else [f"wandb.group={os.path.basename(folder)}"]
    placing = [f"run_dir={os.path.join(folder, settings.sweep.subdir)}", *group]
    return [*settings.overrides.task, *map(normalize, placing)]


def run_sweep_job(config: DictConfig, search_path: Sequence[str], trust: bool) -> float | None:
    """The run's score. A failure is raised, which Hydra notes without ending the sweep.

    Args:
        search_path: a composer's, which holds its folders wherever the job's working directory is.
    """
    run = functools.partial(_run, config, search_path, trust)
    if not can_isolate():
        return run()
    if not search_path:  # a fork would forget it
        Composer().origins_of(HydraConfig.get().overrides.task)
    return in_a_fork(run)


def _run(config: DictConfig, search_path: Sequence[str], trust: bool) -> float | None:
    settings = HydraConfig.get()
    own = own_overrides(config, settings)  # type: ignore[arg-type]
    on_slurm = os.environ.get("SUBMITIT_EXECUTOR") == "slurm"
    if on_slurm:
        own.append(f"cluster.nodes={os.environ['SLURM_NTASKS']}")
    print(f"\n[job {settings.job.num}] {' '.join(settings.overrides.task)}", flush=True)
    try:
        job = plan(own, Composer(None, search_path), trust, in_sweep=True)
        is_shared = can_isolate() and job.config.cluster.in_process and not job.config.dry_run
        ending = (start_beside_tensorflow if is_shared else start)(job, own)
    except Exception as error:  # under cluster=single, a job's own exception comes through
        is_foreseen = isinstance(error, Refusal | RunError)
        print(f"error: {error}" if is_foreseen else traceback.format_exc(), file=sys.stderr)
        _fail_in_slurm_too(on_slurm)
        raise (error if is_foreseen else RunError(repr(error))) from None
    if ending.exit_status > 128 or (ending.signals and not on_slurm):
        _leave(ending, on_slurm)
    if ending.exit_status:
        _fail_in_slurm_too(on_slurm)
        raise RunError((job.run.error or "See its logs.").splitlines()[0])
    return job.run.score


def _fail_in_slurm_too(on_slurm: bool) -> None:
    """Once submitit has stored the outcome. It would exit with 0, since Hydra caught the error."""
    if on_slurm:
        atexit.register(os._exit, 1)


def _leave(ending: Ending, on_slurm: bool) -> None:
    """Exits with no result, since the job is not over. Hydra would go on after an `Exception`.

    SIGTERM means that the job is cancelled or pre-empted, and its script finds out which.
    """
    if on_slurm and signal.SIGUSR2 in ending.signals and signal.SIGTERM not in ending.signals:
        if os.environ["SLURM_PROCID"] != "0":
            raise SystemExit(0)  # a cluster may kill the leader for any other status
        try:
            signal.raise_signal(signal.SIGUSR2)  # the checkpoint is saved, so submitit may requeue
        except Exception:
            _fail_in_slurm_too(on_slurm)
            raise
    raise SystemExit(128 + ending.signals[0] if ending.signals else ending.exit_status)
