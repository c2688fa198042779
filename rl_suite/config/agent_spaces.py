"""The spaces that a job's agent gets: its environment's, meaning what its weights take them to."""

from contextlib import suppress

from rl_suite.envs.base import env_class
from rl_suite.envs.learning_wrappers import refuse_learning_wrappers
from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run
from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec


def agent_spaces(config: Config, resumed: Run | None) -> EnvSpec:
    """Whether earlier weights fit them is for later checks to say."""
    spec = env_class(config.env).try_out(config.env)
    if resumed:
        return resumed.read_spec().carried_to(spec)
    refuse_learning_wrappers(spec)
    with suppress(Refusal):
        return Run(config.init_from).read_spec().carried_to(spec) if config.init_from else spec
    return spec
