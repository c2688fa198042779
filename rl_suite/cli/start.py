"""Starts a planned job, for a command, a sweep's job and the Python API alike."""

from rl_suite.cli.dry_run import describe_job
from rl_suite.runtime.job import Job
from rl_suite.runtime.launch import Ending, launch


def start(job: Job, arguments: list[str]) -> Ending:
    """Launches the job, or under `dry_run` only says what that would start."""
    if not job.config.dry_run:
        return launch(job, ["python", "-m", "rl_suite", *arguments])
    describe_job(job, arguments)
    return Ending(0)
