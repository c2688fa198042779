"""What a sweep adds to a launcher that submits to SLURM, whether ours or Hydra's own."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from omegaconf import DictConfig, ListConfig

from rl_suite.errors import Refusal, RunError
from rl_suite.runs.directory import Run
from rl_suite.runtime.launcher import slurm_queue

ENDING_SECONDS = 60
"""How long a sweep waits to learn whether a job that is ending comes back."""

# submitit's script calls this function in place of srun. launch/train.sbatch does the same.
# It has no `${`, which Hydra would take for an interpolation.
SRUN = """\
srun() {
    local status=0 job=$SLURM_JOB_ID options=--kill-on-bad-exit=0
    [ ! -v SLURM_ARRAY_JOB_ID ] || job="$SLURM_ARRAY_JOB_ID"_$SLURM_ARRAY_TASK_ID
    # From SLURM 22.05 to 23.02, srun does not inherit --cpus-per-task.
    [ ! -v SLURM_CPUS_PER_TASK ] || options+=" --cpus-per-task=$SLURM_CPUS_PER_TASK"
    command srun $options "$@" || status=$?
    # A pre-empted job that ends within its grace time is not requeued unless it asks to be.
    if [ $status -gt 128 ] && SLURM_TIME_FORMAT=standard scontrol --all --oneliner show job "$job" |
        grep -Eq 'JobState=(RUNNING|SIGNALING) .* PreemptTime=[0-9]'; then
        scontrol requeue "$job"
    fi
    return $status
}"""


def check_launcher(launcher: DictConfig) -> None:
    if not isinstance(launcher.setup, ListConfig | None):
        raise Refusal("hydra.launcher.setup is a list of commands, as in \"['module load cuda']\".")
    if not isinstance(launcher.additional_parameters, DictConfig):
        raise Refusal(
            "hydra.launcher.additional_parameters holds sbatch's options by name, as in "
            "+hydra.launcher.additional_parameters.nice=10."
        )


def asks_for_gpu(launcher: DictConfig) -> bool:
    """By any of sbatch's ways: an option of the launcher, an `#SBATCH` line or a variable."""
    options = [
        *launcher.items(),
        *launcher.additional_parameters.items(),
        *re.findall(r"#SBATCH\s+(-G|[\w-]+)[= ]*(\S+)", "\n".join(map(str, launcher.setup or []))),
        *((name[7:].lower(), value) for name, value in os.environ.items() if name[:7] == "SBATCH_"),
    ]
    for key, value in options:
        name = str(key).lstrip("-").replace("-", "_")
        counts = re.fullmatch(r"G|(num_)?gpus(_per_\w+)?", name)
        names = re.fullmatch(r"gres|tres_per_task", name)
        for item in str(value or 0).split(","):
            is_gpu = counts or (names and re.search(r"\b(gpu|mps|shard)\b", item))
            if is_gpu and not re.search(r"(^|[:=])0$", item):
                return True
    return False


def still_queued(runs: Sequence[Run]) -> dict[Path, slurm_queue.Entry]:
    """A job that is ending may have been cancelled or requeued, which shows once it has ended."""
    deadline = time.monotonic() + ENDING_SECONDS
    while True:
        try:
            found = slurm_queue.queued(runs)
        except RunError as error:
            raise RunError(f"Nothing was submitted, so that nothing runs twice. {error}") from None
        if time.monotonic() > deadline or all(job.state != "COMPLETING" for job in found.values()):
            return found
        time.sleep(2)


@contextmanager
def noting_array(runs: Sequence[Run]) -> Iterator[None]:
    """Hydra's launcher submits an array and waits for it, without telling the ids of its jobs."""
    import submitit

    submit = submitit.AutoExecutor.map_array

    def submit_and_note(*arguments: Any) -> Any:
        jobs = submit(*arguments)
        slurm_queue.remember({job.job_id: run for job, run in zip(jobs, runs, strict=True)})
        return jobs

    with mock.patch.object(submitit.AutoExecutor, "map_array", submit_and_note):
        yield
