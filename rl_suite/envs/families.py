"""What kind of task a Gymnasium environment is, for the choice of its tuning."""

import re
import warnings
from contextlib import closing, suppress

import gymnasium

from rl_suite.envs.gym import is_atari, make_one
from rl_suite.envs.spaces import ActionCodec
from rl_suite.plugins.user_code import noticing_hangs
from rl_suite.schemas.envs import GymSettings


def traits_of(settings: GymSettings) -> set[str]:
    """The kind of its actions and, if it is Gymnasium's own, its family and its name.

    An environment that cannot be made has none. Trying it out will say why.
    """
    if is_atari(settings.id):
        return {"atari", "discrete"}
    with (
        suppress(Exception),
        noticing_hangs(f"start the environment {settings.id!r}"),
        warnings.catch_warnings(action="ignore"),
        closing(make_one(settings, None)) as env,
    ):
        kinds = ActionCodec(env.action_space, rescale=True).spec
        return set(kinds if len(kinds) == 1 else ()) | _family(env.unwrapped)
    return set()


def _family(env: gymnasium.Env) -> set[str]:
    """Gymnasium's class says it, so a subclass or another id for the same task counts too."""
    for kind in type(env).__mro__:
        if found := re.match(r"gymnasium\.envs\.(\w+)\.", kind.__module__):
            return {found[1], kind.__name__.removesuffix("Env")}
    return set()
