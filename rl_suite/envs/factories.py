"""Environments that a function of a Python caller makes."""

import inspect
import pkgutil
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from rl_suite.errors import Refusal
from rl_suite.plugins import handover
from rl_suite.plugins.user_code import attempt
from rl_suite.schemas.envs import GymSettings

Factory = Callable[..., gymnasium.Env]


def settings_for(factory: Factory, kwargs: dict[str, Any]) -> dict[str, Any]:
    """The keys that stand for it in a config. A resume compares them."""
    with attempt("call the function that makes the environment"):
        one, another = (_made(factory, kwargs) for _ in range(2))
    if one.unwrapped is another.unwrapped:
        raise Refusal(
            "The function in env= returns the same environment each time. A run steps many, so "
            "make a new one inside it."
        )
    with closing(one), closing(another):
        spec = one.unwrapped.spec
        id = spec.id if spec else type(one.unwrapped).__name__
        return {"id": id, "factory": _layers(one), "made_by": handover.address_of(factory)}


def make_from_factory(settings: GymSettings, kwargs: dict[str, Any]) -> gymnasium.Env:
    if not (factory := handover.find(handover.FACTORY)) and settings.made_by:
        factory = pkgutil.resolve_name(settings.made_by)
    if not factory:
        raise Refusal(
            f"This run's environment, {settings.factory}, came from a function, and a run stores "
            "no code. Give the function again, as env=FUNCTION, to rl_suite.train, evaluate, "
            "load_policy or export."
        )
    takes_mode = "render_mode" in inspect.signature(factory).parameters
    mode = None if takes_mode else kwargs.pop("render_mode", None)
    env = _made(factory, kwargs)
    if mode:  # Gymnasium's own environments first read it when they draw
        env.unwrapped.render_mode = mode
    if not (limit := settings.max_episode_steps):
        return env
    if has_limit(env) and (own := env.get_wrapper_attr("_max_episode_steps")) < limit:
        raise Refusal(
            f"env.max_episode_steps={limit} would have no effect, since the function's "
            f"environment ends its episodes after {own} steps. Set the limit there."
        )
    return TimeLimit(env, limit)


def has_limit(env: gymnasium.Env) -> bool:
    return env.has_wrapper_attr("_max_episode_steps")


def _made(factory: Factory, kwargs: dict[str, Any]) -> gymnasium.Env:
    if not isinstance(env := factory(**kwargs), gymnasium.Env):
        raise Refusal(
            f"The function in env= should return one gymnasium.Env, not a {type(env).__name__}."
        )
    return env


def _layers(env: gymnasium.Env) -> str:
    """Such as Noisy(TimeLimit(CartPoleEnv))."""
    if not isinstance(env, gymnasium.Wrapper):
        return type(env).__name__
    is_check = isinstance(env, OrderEnforcing | PassiveEnvChecker)
    return _layers(env.env) if is_check else f"{type(env).__name__}({_layers(env.env)})"
