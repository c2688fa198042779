"""`hydra/launcher=slurm`: submitit's launcher, with resources that follow from each job."""

import copy
import importlib
import shlex
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus

from rl_suite.errors import Refusal, RunError

if TYPE_CHECKING:
    from rl_suite.runtime.job import Job

POLL_SECONDS = (1, 30)
"""The first pause between questions to SLURM, and the longest."""

_COMMON = ("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node", "mem_gb", "nodes")

try:
    # Not `from ... import`: Hydra would register the stock class a second time, as ours.
    _Stock: Any = importlib.import_module("hydra_plugins.hydra_submitit_launcher.submitit_launcher")
except ImportError:
    _Stock = None


class SlurmLauncher(_Stock.SlurmLauncher if _Stock else object):  # type: ignore[misc]
    def expect(self, jobs: Sequence["Job"], has_gpu: bool = False) -> None:
        """Takes the checked jobs of the next `launch`, and whether they ask for a GPU."""
        self._jobs, self._has_gpu = jobs, has_gpu

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        if not shutil.which("sbatch"):
            raise Refusal("hydra/launcher=slurm needs SLURM's sbatch. On one host, use parallel.")
        if "array_parallelism" in self.params:
            raise Refusal(
                "hydra.launcher.array_parallelism needs hydra/launcher=submitit_slurm, since "
                "hydra/launcher=slurm submits each job on its own."
            )
        jobs, self._jobs = self._jobs, ()  # this object is pickled into each job
        numbered = enumerate(zip(job_overrides, jobs, strict=True), initial_job_idx)
        submitted = [self._submit(number, *job) for number, job in numbered]
        ids = " ".join(each.job_id for each in submitted)
        folder = shlex.quote(str(self.config.hydra.sweep.dir))
        print(f"Follow them with: python -m rl_suite status {folder}\nCancel with: scancel {ids}")
        if self.params["detach"]:
            return [JobReturn(status=JobStatus.COMPLETED) for _ in submitted]
        print("Waiting for them. Ctrl-C leaves them running.", flush=True)
        _wait({each.job_id for each in submitted})
        return list(map(_outcome, submitted))

    def _submit(self, number: int, overrides: Sequence[str], job: "Job") -> Any:
        import submitit

        from rl_suite.runtime.launcher.allocation import allocation
        from rl_suite.runtime.launcher.slurm_queue import remember

        params = copy.deepcopy(self.params)
        del params["detach"]
        sizing = (params["nodes"], params.pop("workers_per_node"), params.pop("default_workers"))
        needs = allocation(job, *sizing, self._has_gpu)._asdict()
        if params["mem_per_cpu"] or params["mem_per_gpu"]:
            del needs["mem_gb"]
        params |= {key: need for key, need in needs.items() if params[key] is None}
        # A node that is lost sends no signal, so only SLURM itself can start the job again.
        params["additional_parameters"] = {"requeue": True} | params["additional_parameters"]
        folder, tries = params.pop("submitit_folder"), params.pop("max_num_timeout")
        executor = submitit.AutoExecutor(folder, "slurm", slurm_max_num_timeout=tries)
        common = (*_COMMON, "name", "stderr_to_stdout")
        try:
            executor.update_parameters(
                **{key if key in common else f"slurm_{key}": value for key, value in params.items()}
            )
        except (NameError, AssertionError) as error:  # an unknown key, or a wrong type
            raise Refusal(f"submitit refuses hydra.launcher. {error}") from None
        arguments = (list(overrides), "hydra.sweep.dir", number, "", Singleton.get_state())
        try:
            submitted = executor.submit(self, *arguments)
        except submitit.core.utils.FailedJobError as error:
            asked = ", ".join(f"hydra.launcher.{key}={params[key]}" for key in needs)
            raise RunError(
                f"SLURM refused {job.run.path.name}, which asked for {asked}: {error}"
            ) from None
        remember({submitted.job_id: job.run})
        size = ", ".join(f"{key} {params[key]}" for key in needs)
        print(
            f"[job {number}] {job.run.path.name} is SLURM's {submitted.job_id} ({size})", flush=True
        )
        return submitted


def _wait(ids: set[str]) -> None:
    """Asks squeue, since sacct needs an accounting server that a cluster may not have."""
    from rl_suite.runtime.launcher.slurm_queue import entries

    pause, longest = POLL_SECONDS
    while ids:
        time.sleep(pause := min(1.1 * pause, longest))  # type: ignore[assignment]
        with suppress(RunError):
            ids &= set(entries())


def _outcome(submitted: Any) -> JobReturn:
    leader = submitted.task(0)
    if leader.paths.result_pickle.exists():
        try:
            return leader.result()
        except Exception as error:
            return JobReturn(status=JobStatus.FAILED, _return_value=error)
    ended = RunError(f"SLURM's job {submitted.job_id} ended early. See {leader.paths.stdout}.")
    return JobReturn(status=JobStatus.FAILED, _return_value=ended)
