"""Whom an agent is scored against, where an environment has several."""

from rl_suite.errors import Refusal
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import outside_code, read_trusted_config
from rl_suite.schemas.run import Config, EvalSettings
from rl_suite.schemas.validation import validate
from rl_suite.specs import EnvSpec

RANDOM, SELF = "random", "self"


def opponent_name(spec: EnvSpec, settings: EvalSettings) -> str | None:
    """None is the agent in every seat, which in most games of turns would always score 0."""
    if not spec.agents or settings.opponent == SELF:
        return None
    return settings.opponent or (RANDOM if spec.agents.take_turns else None)


def opponent_config(name: str, spec: EnvSpec, trust: bool) -> Config:
    if not (run := Run(name)).exists():
        raise Refusal(f"The opponent should be {SELF}, {RANDOM} or a run, not {name}.")
    if difference := run.read_spec().mismatch(spec):
        raise Refusal(f"The opponent {run} is an agent {difference}.")
    Checkpoints(run).choose()
    stored = run.read_config()
    if any(outside_code(stored | {"env": {**stored["env"], "id": None}, "eval": None})):
        read_trusted_config(run, trust)  # its environment is never made, but its classes are
    return validate(stored)
