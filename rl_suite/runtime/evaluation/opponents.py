"""Whom an agent is scored against, where an environment has several."""

from rl_suite.errors import Refusal
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import read_trusted_config
from rl_suite.schemas.run import Config, EvalSettings
from rl_suite.schemas.validation import validate
from rl_suite.specs import EnvSpec

RANDOM = "random"


def opponent_name(spec: EnvSpec, settings: EvalSettings) -> str | None:
    """A game of turns against itself would always score its mean, so it gets one by default."""
    if not spec.agents:
        return None
    return settings.opponent or (RANDOM if spec.agents.take_turns else None)


def opponent_config(name: str, spec: EnvSpec, trust: bool) -> Config:
    if not (run := Run(name)).exists():
        raise Refusal(f"The opponent should be {RANDOM} or a run, and {name} is neither.")
    if difference := run.read_spec().mismatch(spec):
        raise Refusal(f"The opponent {run} is an agent {difference}.")
    Checkpoints(run).choose()
    return validate(read_trusted_config(run, trust, evaluates=False))
