"""The Python API. Its names are those of `rl_suite` itself."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from rl_suite.cli.stored import StoredAgent
from rl_suite.cli.train import start
from rl_suite.config.compose import Composer
from rl_suite.config.plan import plan
from rl_suite.deploy.policy import BoardPolicy, NetworkPolicy, Policy
from rl_suite.errors import Refusal, RunError
from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import read_rows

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
    job = plan(overrides, Composer(os.fspath(config_dir) if config_dir else None), trust)
    exit_status = start(job, list(overrides)).exit_status
    if exit_status > 128:
        raise KeyboardInterrupt
    if exit_status:
        raise RunError(f"{job.run} failed: {job.run.error}")
    return job.run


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
