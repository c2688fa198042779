"""`python -m rl_suite -m ...`: one run for each job of Hydra's sweeper, one after another."""

import hashlib
import os
import re
import sys
import traceback
from collections.abc import Iterable
from unittest import mock

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from rl_suite.cli.train import start
from rl_suite.config.compose import CONF, Composer
from rl_suite.config.overrides import normalize
from rl_suite.config.plan import plan
from rl_suite.errors import Refusal
from rl_suite.schemas.run import BUDGETS

MAX_NAME = 120


class _Interrupted(BaseException):
    """Ends the sweep. Hydra would take an `Exception` for one job's failure and go on."""


def job_directory(overrides: Iterable[str]) -> str:
    """A name that follows from what the job is, so it stays when the sweep or a budget grows."""
    naming = sorted(
        text
        for text in (override.lstrip("+") for override in overrides)
        if not text.startswith(("wandb.", "hydra")) and text.partition("=")[0] not in BUDGETS
    )
    exact = ",".join(naming) or "default"
    name = re.sub(r"[^A-Za-z0-9_.,=+-]+", "_", exact)[:MAX_NAME]
    return name if name == exact else f"{name}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


def sweep(overrides: list[str], composer: Composer, trust: bool) -> int:
    if any(text.lstrip("+").startswith("run_dir=") for text in overrides):
        raise Refusal("Each job of a sweep needs its own run_dir. Set hydra.sweep.dir instead.")
    overrides = [normalize(text, sweep=True) for text in overrides]
    failures: dict[str, int] = {}

    @hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
    def run_job(_: DictConfig) -> float | None:
        context = HydraConfig.get()
        own = [*context.overrides.task, f"run_dir={context.runtime.output_dir}"]
        print(f"\n[job {context.job.num}] {' '.join(context.overrides.task)}", flush=True)
        try:
            job = plan(own, composer, trust)
            ending = start(job, own)
        except Refusal as refusal:
            print(f"error: {refusal}", file=sys.stderr)
            failures[context.sweep.subdir] = 2
            return None
        except Exception:  # under cluster=single, a job's own exception comes through
            traceback.print_exc()
            failures[context.sweep.subdir] = 1
            return None
        if ending.signal:
            raise _Interrupted(128 + ending.signal)
        if ending.exit_status:
            failures[context.sweep.subdir] = ending.exit_status
        return job.run.score

    OmegaConf.register_new_resolver("job_directory", job_directory, replace=True)
    argv = ["rl_suite", "-m", *overrides, *composer.search_path]
    # hydra.main reads only sys.argv, and exits 1 on a bad config unless told to raise.
    with (
        mock.patch.object(sys, "argv", argv),
        mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
        composer.explaining([]),
    ):
        try:
            run_job()
        except _Interrupted as interrupted:
            return interrupted.args[0]
    if failures:
        print(f"\nThese jobs did not finish: {'; '.join(failures)}", file=sys.stderr)
    return min(failures.values(), default=0)
