"""`python -m rl_suite -m ...`: one run for each job of Hydra's sweeper, under any launcher."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any
from unittest import mock

import hydra
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from rl_suite.config.compose import CONF, Composer
from rl_suite.config.hydra_settings import check_sweep
from rl_suite.config.overrides import key_of, normalize
from rl_suite.config.plan import plan
from rl_suite.control.dry_run import describe_job
from rl_suite.errors import Refusal, RunError
from rl_suite.runs.status import is_abandoned
from rl_suite.runtime.job import Job
from rl_suite.runtime.launcher.allocation import allocation
from rl_suite.sweeps.isolation import can_isolate
from rl_suite.sweeps.job import job_directory, own_overrides, run_sweep_job
from rl_suite.sweeps.slurm import SRUN, asks_for_gpu, check_launcher, noting_array, still_queued


class SweepLauncher:
    """Stands between the sweeper and its launcher, so that every launcher behaves alike.

    A failed job does not stop the rest. A launcher that submits to a queue gets only jobs that
    have work left and are not in the queue, and none until all have been checked.
    """

    def __init__(self, composer: Composer, trust: bool) -> None:
        self.composer, self.trust = composer, trust
        self._instantiate = Plugins.instance().instantiate_launcher
        self._goes_past_refusals = False
        self.folder = ""
        self.scores: dict[str, float] = {}
        self.failures: dict[str, BaseException] = {}

    def adopt(self, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> Any:
        """In place of `Plugins.instantiate_launcher`."""
        self._loader, self._config = hydra_context.config_loader, config
        check_sweep(config.hydra)
        self._submits = "submitit_folder" in config.hydra.launcher
        self._on_slurm = self._submits and "partition" in config.hydra.launcher
        if self._on_slurm:
            check_launcher(config.hydra.launcher)
            self._has_gpu = asks_for_gpu(config.hydra.launcher)
            # After the user's own lines, which may begin with further `#SBATCH` options.
            config.hydra.launcher.setup = [*(config.hydra.launcher.setup or []), SRUN]
        self._launcher: Launcher = self._instantiate(hydra_context, task_function, config)
        self.folder = config.hydra.sweep.dir
        if config.hydra.launcher.get("detach") and "n_trials" in config.hydra.sweeper:
            raise Refusal("A search needs its jobs' scores, so it cannot detach.")
        return self

    def launch(self, batch: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        configs = [self._loader.load_sweep_config(self._config, list(each)) for each in batch]
        names = [config.hydra.sweep.subdir for config in configs]
        jobs = self._check(names, configs) if self._submits else {}
        returns = {name: _completed(None) for name in names if self._submits and name not in jobs}
        open_runs = [j.run for j in jobs.values() if not (j.config.dry_run or j.is_complete())]
        queued = still_queued(open_runs) if self._on_slurm else {}
        for name, job in jobs.items():
            if job.config.dry_run:
                describe_job(job, [])
            if job.config.dry_run or job.is_complete():
                returns[name] = _completed(job.run.score)
            elif job.run.state == "running" and not is_abandoned(job.run):
                print(f"{name} is running already, so it is not submitted again.")
                returns[name] = _completed(None)
            elif entry := queued.get(job.run.path):
                print(f"{name} is queued as SLURM's {entry.id}, so it is not submitted again.")
                returns[name] = _completed(None)

        # Two values of a budget, say, name one directory, which only one job can hold at a time.
        left = {n: each for n, each in zip(names, batch, strict=True) if n not in returns}
        if (
            len(left) < sum(name not in returns for name in names)
            and "n_trials" not in self._config.hydra.sweeper
        ):
            raise Refusal("Some jobs differ only in budgets or wandb.*, and would share a run_dir.")
        if hasattr(self._launcher, "expect"):
            self._launcher.expect([jobs[name] for name in left], self._has_gpu)
        if left:
            is_array = self._on_slurm and not hasattr(self._launcher, "expect")
            with noting_array([jobs[name].run for name in left]) if is_array else nullcontext():
                results = self._launcher.launch(list(left.values()), initial_job_idx)
            returns |= zip(left, results, strict=True)
        return [_completed(self._note(name, returns[name])) for name in names]

    def outcomes(self, batch: list[list[str]], first: int) -> dict[str, float | BaseException]:
        """For a sweeper that deals with failures itself. A job that is not over has no entry."""
        self._goes_past_refusals = True
        self.launch(batch, first)
        found = self.scores | self.failures
        self.scores, self.failures = {}, {}
        return found

    def _check(self, names: list[str], configs: list[DictConfig]) -> dict[str, Job]:
        jobs, problems = {}, []
        for name, config in zip(names, configs, strict=True):
            try:
                own = own_overrides(config, config.hydra)
                job = plan(own, self.composer, self.trust, elsewhere=True, in_sweep=True)
                if (nodes := self._nodes(job)) != job.config.cluster.nodes:
                    spread = [*own, f"cluster.nodes={nodes}"]
                    job = plan(spread, self.composer, self.trust, elsewhere=True, in_sweep=True)
                if self._on_slurm and job.config.device == "gpu" and not self._has_gpu:
                    raise Refusal(
                        "device=gpu, but the job asks SLURM for no GPU. Add "
                        "hydra.launcher.gres=gpu:1, or use device=auto on nodes whose GPUs need "
                        "no request."
                    )
                jobs[name] = job
            except Refusal as refusal:
                problems.append(f"\n  {name}: {refusal}")
                self.failures[name] = refusal
        if problems and not self._goes_past_refusals:
            raise Refusal(f"Nothing was submitted, since these jobs cannot run:{''.join(problems)}")
        return jobs

    def _nodes(self, job: Job) -> int:
        """How many it will be given."""
        launcher = self._config.hydra.launcher
        if "workers_per_node" not in launcher:
            return launcher.nodes
        sizing = (launcher.nodes, launcher.workers_per_node, launcher.default_workers)
        return allocation(job, *sizing).nodes

    def _note(self, name: str, result: JobReturn) -> float | None:
        try:
            score = result.return_value
        except Exception as error:
            self.failures[name] = error
            return None
        if score is not None:
            self.scores[name] = score
        return score


def _completed(score: float | None) -> JobReturn:
    return JobReturn(status=JobStatus.COMPLETED, _return_value=score)


def sweep(overrides: list[str], config_dir: str | None, trust: bool) -> int:
    if any(text.lstrip("+").startswith("run_dir=") for text in overrides):
        raise Refusal("Each job of a sweep needs its own run_dir. Set hydra.sweep.dir instead.")
    composer = Composer(config_dir, overrides)
    overrides = [*overrides, *_default_launcher(overrides, composer)]
    search_path, launcher = composer.search_path, SweepLauncher(composer, trust)

    @hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
    def run_job(config: DictConfig) -> float | None:
        return run_sweep_job(config, search_path, trust)

    OmegaConf.register_new_resolver("job_directory", job_directory, replace=True)
    own = (normalize(text, sweep=True) for text in overrides if key_of(text) != "hydra.searchpath")
    try:
        # hydra.main reads only sys.argv, and exits 1 on a bad config unless told to raise.
        with (
            mock.patch.object(sys, "argv", ["rl_suite", "-m", *own, *search_path]),
            mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
            mock.patch.object(Plugins, "instantiate_launcher", launcher.adopt),
            composer.explaining([]),
        ):
            run_job()
    except SystemExit as leaving:
        exit_status = leaving.code if isinstance(leaving.code, int) else 1
        if exit_status > 128:
            again = shlex.quote(f"hydra.sweep.dir={launcher.folder}")
            print(f"\nThe same command with {again} resumes the whole sweep.")
        return exit_status
    except Refusal as refusal:
        if "No trials are completed" not in str(refusal):  # all failed, or it was a dry run
            raise
    return _conclude(launcher)


def _default_launcher(overrides: list[str], composer: Composer) -> list[str]:
    """A population's members train side by side, unless a launcher has been chosen."""
    groups = [text for text in overrides if composer.is_group(key_of(text)) and "," not in text]
    if not can_isolate() or "hydra/launcher" in map(key_of, overrides):
        return []
    with suppress(Refusal):  # the sweep explains it
        choices = composer.hydra_settings(groups).runtime.choices
        if (choices["hydra/sweeper"], choices["hydra/launcher"]) == ("pbt", "basic"):
            return ["hydra/launcher=parallel"]
    return []


def _conclude(launcher: SweepLauncher) -> int:
    if len(scores := launcher.scores) > 1:
        best = max(scores, key=lambda name: scores[name])
        print(
            f"\n{len(scores)} jobs are finished. The highest score is {scores[best]:,.2f}: {best}"
        )
    if not launcher.failures:
        return 0
    print("\nThese jobs did not finish:", file=sys.stderr)
    for name, error in launcher.failures.items():
        words = error if isinstance(error, Refusal | RunError) else repr(error)
        print(f"  {name}: {words}", file=sys.stderr)
    return 2 if all(isinstance(error, Refusal) for error in launcher.failures.values()) else 1
