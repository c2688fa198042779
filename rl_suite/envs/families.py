"""What kind of task a Gymnasium environment is, for the choice of its tuning."""

import re
import warnings
from contextlib import closing, suppress
from typing import Any

import gymnasium

from rl_suite.envs.batch_making import batch_maker, is_envpool, make_batch
from rl_suite.envs.making import is_atari, make_one
from rl_suite.envs.spaces import ActionCodec, ObservationCodec
from rl_suite.plugins.user_code import noticing_hangs
from rl_suite.schemas.envs import GymSettings

BATCH, VECTORS = "batch", "vectors"
SLOW_FAMILIES = ("mujoco", "atari", "box2d")
TIME_LIMITS = {"short": 200, "very_short": 64}
"""The most steps in an episode that has each of these traits."""


def traits_of(settings: GymSettings) -> set[str]:
    """The kinds of its spaces, its time limit and, if it is Gymnasium's own, its family and name.

    An environment that cannot be made has none. Trying it out will say why.
    """
    if is_atari(settings.id):
        return {"atari", "discrete"}
    with (
        suppress(Exception),
        noticing_hangs(f"start the environment {settings.id!r}"),
        warnings.catch_warnings(action="ignore"),
    ):
        is_batch = bool(batch_maker(settings))
        env: Any = make_batch(settings, 2, 0, 1) if is_batch else make_one(settings, None)
        with closing(env):
            space = env.single_action_space if is_batch else env.action_space
            kinds = ActionCodec(space, rescale=True).spec
            own = _of_a_batch(env) if is_batch else _family(env.unwrapped)
            limit = settings.max_episode_steps or getattr(env.spec, "max_episode_steps", None)
            own |= {word for word, most in TIME_LIMITS.items() if limit and limit <= most}
            seen = env.single_observation_space if is_batch else env.observation_space
            own |= set() if ObservationCodec(seen).images else {VECTORS}
            return set(kinds if len(kinds) == 1 else ()) | own
    return set()


def _of_a_batch(env: gymnasium.vector.VectorEnv) -> set[str]:
    """It has the trait `batch` only where large batches make its steps very cheap."""
    core = env.unwrapped
    if isinstance(core, gymnasium.vector.SyncVectorEnv | gymnasium.vector.AsyncVectorEnv):
        return set()
    family, is_cheap = _family(core), not ObservationCodec(env.single_observation_space).images
    if is_envpool(env):
        module = type(core).__mro__[1].__module__
        family = {word for word in SLOW_FAMILIES if word in module}
        is_cheap &= not family
    return family | ({BATCH} if is_cheap else set())


def _family(env: object) -> set[str]:
    """Gymnasium's class says it, so a subclass or another id for the same task counts too."""
    for kind in type(env).__mro__:
        if found := re.match(r"gymnasium\.envs\.(\w+)\.", kind.__module__):
            return {found[1], kind.__name__.removesuffix("Env").removesuffix("Vector")}
    return set()
