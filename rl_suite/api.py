"""The Python API. Its names are those of `rl_suite` itself."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import gymnasium

from rl_suite.config.compose import Composer
from rl_suite.config.hydra_settings import check_single_run
from rl_suite.config.plan import plan
from rl_suite.control.loading import StoredAgent
from rl_suite.control.starting import start
from rl_suite.deploy.policy import BoardPolicy, NetworkPolicy, Policy
from rl_suite.errors import Refusal, RunError
from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import read_rows
from rl_suite.runs.trust import outside_code
from rl_suite.schemas.envs import GymSettings
from rl_suite.schemas.run import Config

if TYPE_CHECKING:
    import pandas

__all__ = ["Policy", "Refusal", "Run", "RunError", "load_policy", "read_metrics", "train"]


def train(
    overrides: Sequence[str] = (),
    *,
    config_dir: str | os.PathLike[str] | None = None,
    trust: bool = False,
) -> Run:
    """Trains to the end of the budget, as `python -m rl_suite OVERRIDES` does.

    Raises:
        Refusal: the config cannot work. Nothing was started.
        RunError: the run failed.
        KeyboardInterrupt: a signal stopped it, with a checkpoint to resume from.
    """
    if isinstance(overrides, str):
        raise Refusal(f"train takes a list of overrides, such as {overrides.split()}.")
    composer = Composer(os.fspath(config_dir) if config_dir else None, overrides)
    check_single_run(overrides, composer)
    job = plan(overrides, composer, trust)
    _require_reachable(job.config)
    exit_status = start(job, list(overrides)).exit_status
    if exit_status > 128:
        raise KeyboardInterrupt
    if exit_status:
        raise RunError(f"{job.run} failed: {job.run.error}")
    return job.run


def _require_reachable(config: Config) -> None:
    """A cluster's processes start afresh, without what the caller has defined or registered."""
    own = [name for name in outside_code(config.model_dump()) if name.startswith("__main__")]
    if isinstance(config.env, GymSettings) and (spec := gymnasium.registry.get(config.env.id)):
        own += [spec.id] * (not str(spec.entry_point).startswith(("gymnasium.", "ale_py.")))
    if own and not config.cluster.in_process:
        raise Refusal(
            f"{own[0]} is known only in this process. Use cluster=single, or put it in a module "
            "and name that, as in env.id=module:Id-v0."
        )


def load_policy(
    run: str | os.PathLike[str],
    *,
    policy: Literal["greedy", "sample"] | None = None,
    seed: int | None = None,
    step: int | None = None,
    best: bool = False,
    trust: bool = False,
) -> Policy:
    """The agent of a run's newest checkpoint. The options are those of `eval`."""
    agent = StoredAgent.load(
        Run(run), policy=policy, seed=seed, step=step, best=best, trust=trust, check_spaces=False
    )
    if agent.spec.is_game:
        return BoardPolicy(agent.player(), agent.config.seed)
    return NetworkPolicy(agent.algorithm(alone=False), agent.env, agent.config)


def read_metrics(run: str | os.PathLike[str]) -> "pandas.DataFrame":
    """The rows of `metrics.jsonl` that stand, with a column for each key and NaN where it lacks."""
    import pandas

    run = Run(run)
    run.read_config()  # refuses what is not a run
    rows = read_rows(run.metrics_file)
    return pandas.DataFrame(rows, columns=None if rows else ["env_steps", "seconds", "attempt"])
