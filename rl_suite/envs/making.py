"""Makes one Gymnasium environment from its settings."""

import copy
import re
from typing import Any

import gymnasium

from rl_suite.envs.factories import has_limit, make_from_factory
from rl_suite.envs.mujoco_faults import follow_the_robot, without_deprecations
from rl_suite.errors import Refusal, suggest
from rl_suite.plugins import handover
from rl_suite.plugins.importing import locate
from rl_suite.plugins.user_code import origin
from rl_suite.schemas.envs import GymSettings


def is_atari(id: str) -> bool:
    module, _, name = id.rpartition(":")
    if name.startswith("ALE/") or "NoFrameskip" in name:
        return True
    if module not in ("", "ale_py") or not re.fullmatch(r"\w+-v[04]", name):
        return False
    if name not in gymnasium.registry:
        import ale_py  # noqa: F401 (which registers the likes of Pong-v4)
    return str(getattr(gymnasium.registry.get(name), "entry_point", "")).startswith("ale_py")


def register_as_the_caller_did(id: str) -> None:
    if spec := handover.find(id):
        gymnasium.registry[spec.id] = spec


def make_one(settings: GymSettings, step_cap: int | None) -> gymnasium.Env:
    register_as_the_caller_did(settings.id)
    if is_atari(settings.id):
        import ale_py

        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    make = make_from_factory if settings.factory else _make_by_id
    env = make(settings, copy.deepcopy(settings.kwargs))
    follow_the_robot(env, settings.kwargs)
    registered = env.spec and env.spec.max_episode_steps
    unlimited = not (has_limit(env) if settings.factory else registered)
    for wrapper in settings.wrappers:
        arguments = {"_target_": wrapper} if isinstance(wrapper, str) else copy.deepcopy(wrapper)
        env = locate(arguments.pop("_target_"), gymnasium.Wrapper)(env, **arguments)
    return gymnasium.wrappers.TimeLimit(env, step_cap) if step_cap and unlimited else env


def _make_by_id(settings: GymSettings, kwargs: dict[str, Any]) -> gymnasium.Env:
    if settings.max_episode_steps:
        kwargs["max_episode_steps"] = settings.max_episode_steps
    try:
        with without_deprecations(settings.id):
            return gymnasium.make(settings.id, **kwargs)
    except gymnasium.error.UnregisteredEnv as error:
        if origin(error):  # the user's own code asked for another id
            raise
        hint = suggest(settings.id.rpartition(":")[2], gymnasium.registry)
        raise Refusal(
            f"Gymnasium has no environment {settings.id!r}. {hint} "
            "Name your own as env.id=module:Id-v0, where importing the module registers it."
        ) from None
    except (TypeError, gymnasium.error.Error) as error:
        if kwargs.get("render_mode") != "rgb_array" or "render_mode" not in str(error):
            raise
        raise Refusal(f"{settings.id} cannot be drawn: it takes no render_mode.") from None
