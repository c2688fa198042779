"""Starts a planned job, for a command, a sweep's job and the Python API alike."""

import sys
from collections.abc import Callable
from dataclasses import replace

from rl_suite.control.demonstrations import demonstrations_for
from rl_suite.control.dry_run import describe_job
from rl_suite.control.own_networks import check_own_networks
from rl_suite.errors import Refusal
from rl_suite.runtime.host.helpers import prepare
from rl_suite.runtime.job import Job
from rl_suite.runtime.launcher.launch import Ending, launch
from rl_suite.runtime.processes.forkserver import preparation_for
from rl_suite.schemas.validation import flatten


def start(job: Job, arguments: list[str], watch: Callable[[], None] = lambda: None) -> Ending:
    """Launches the job, or under `dry_run` only says what that would start."""
    if not (job.config.dry_run or job.config.cluster.in_process or job.is_complete()):
        prepare(preparation_for(job))
    if job.is_leader:
        check_own_networks(job)
        is_given = any(word.startswith("demonstrations=") for word in arguments)
        job = replace(job, demonstrations=demonstrations_for(job, is_given))
    if not job.config.dry_run:
        _require_decoded(job)
        return launch(job, ["python", "-m", "rl_suite", *arguments], watch)
    describe_job(job, arguments)
    return Ending(0)


def _require_decoded(job: Job) -> None:
    """Python holds bytes that the locale cannot read as surrogates, which YAML cannot store."""
    for key, value in flatten(job.config.model_dump()).items():
        for text in map(str, value if isinstance(value, list) else [value]):
            if any("\ud800" <= char <= "\udfff" for char in text):
                raise Refusal(
                    f"{key} holds {text}, which is not text in this locale's encoding "
                    f"({sys.getfilesystemencoding()}). Set PYTHONUTF8=1, or choose another name."
                )
