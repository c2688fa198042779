"""Environments that a function of a Python caller makes."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from rl_suite.envs.mujoco_faults import advice_on
from rl_suite.errors import Refusal
from rl_suite.plugins import handover
from rl_suite.plugins.user_code import attempt
from rl_suite.schemas.envs import GymSettings, NamedSettings

GYM, PETTINGZOO = "gym", "pettingzoo"


def settings_for(factory: Callable[..., Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The keys that stand for it in a config, with its option's `name`. A resume compares them."""
    kwargs = kwargs | ({"num_envs": 2} if makes_batches(factory) else {})
    if "num_envs" in kwargs and "seed" in inspect.signature(factory).parameters:
        kwargs.setdefault("seed", 0)
    with attempt("call the function that makes the environment", advice_on):
        one, another = (factory(**kwargs) for _ in range(2))
    option, core = _option_for(one, makes_batches(factory)), one.unwrapped
    if core is another.unwrapped:
        raise Refusal(
            "The function in env= returns the same environment each time. A run steps many, so "
            "make a new one inside it."
        )
    with closing(one), closing(another):
        metadata = getattr(core, "metadata", {})
        id = getattr(core.spec, "id", None) if option == GYM else metadata.get("name")
        names = {"name": option, "id": id or type(core).__name__}
        return names | {"factory": _layers(one), "made_by": handover.address_of(factory)}


def makes_batches(factory: Any) -> bool:
    with suppress(TypeError, ValueError):  # it has no signature
        return "num_envs" in inspect.signature(factory).parameters
    return False


def factory_of(settings: NamedSettings) -> Callable[..., Any]:
    if not (factory := handover.find(handover.FACTORY)) and settings.made_by:
        factory = pkgutil.resolve_name(settings.made_by)
    if not factory:
        raise Refusal(
            f"This run's environment, {settings.factory}, came from a function, and a run stores "
            "no code. Give the function again, as env=FUNCTION, to rl_suite.train, evaluate, "
            "load_policy or export."
        )
    return factory


def call_factory(settings: NamedSettings, kwargs: dict[str, Any]) -> Any:
    factory = factory_of(settings)
    option = GYM if isinstance(settings, GymSettings) else PETTINGZOO
    parameters = inspect.signature(factory).parameters
    passes_on = option == PETTINGZOO and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    mode = None if "render_mode" in parameters or passes_on else kwargs.pop("render_mode", None)
    if (made := _option_for(env := factory(**kwargs))) != option:
        raise Refusal(f"The run needs an environment for env={option}, and got one for env={made}.")
    if mode:  # most environments first read it when they draw
        env.unwrapped.render_mode = mode
    return env


def make_from_factory(settings: GymSettings, kwargs: dict[str, Any]) -> gymnasium.Env:
    env = call_factory(settings, kwargs)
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


def _option_for(env: object, takes_a_count: bool = False) -> str:
    if isinstance(env, gymnasium.vector.VectorEnv) != takes_a_count:
        raise Refusal(
            f"The function in env= returns a {type(env).__name__}. It should have the parameter "
            "num_envs if it makes a gymnasium.vector.VectorEnv, and only then."
        )
    if takes_a_count:
        return GYM
    if isinstance(env, gymnasium.Env):
        return GYM
    if (zoo := sys.modules.get("pettingzoo")) and isinstance(env, zoo.AECEnv | zoo.ParallelEnv):
        return PETTINGZOO
    raise Refusal(
        "The function in env= should return one gymnasium.Env, or PettingZoo's AECEnv or "
        f"ParallelEnv, not a {type(env).__name__}."
    )


def _layers(env: Any) -> str:
    """Such as Noisy(TimeLimit(CartPoleEnv))."""
    inner = getattr(env, "env", None) or getattr(env, "aec_env", None)
    if env.unwrapped is env or inner is None:
        return type(env).__name__
    is_check = isinstance(env, OrderEnforcing | PassiveEnvChecker)
    return _layers(inner) if is_check else f"{type(env).__name__}({_layers(inner)})"
