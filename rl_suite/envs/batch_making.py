"""Finds out whether settings name a Gymnasium `VectorEnv`, and makes it."""

import copy
import importlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from rl_suite.envs.factories import factory_of, makes_batches
from rl_suite.envs.making import is_atari, register_as_the_caller_did
from rl_suite.errors import Refusal, suggest
from rl_suite.plugins.importing import locate
from rl_suite.plugins.user_code import attempt
from rl_suite.schemas.envs import GymSettings

ENVPOOL = "envpool"


def batch_maker(settings: GymSettings) -> Callable[..., Any] | None:
    """What takes `num_envs` and `env.kwargs`. None where environments are made one by one."""
    if settings.factory:
        return factory if makes_batches(factory := factory_of(settings)) else None
    register_as_the_caller_did(settings.id)
    module, _, name = settings.id.rpartition(":")
    if module == ENVPOOL:
        return _from_envpool(name)
    if module and settings.id not in gymnasium.registry:
        with attempt(f"start the environment {settings.id!r}"):
            found = getattr(importlib.import_module(module), name, None)
        if makes_batches(found):
            return found
    spec = gymnasium.registry.get(name)
    if not (spec and spec.vector_entry_point) or is_atari(settings.id):
        return None
    wraps_one = not all(issubclass(kind, VectorWrapper) for kind, _ in _wrappers(settings, object))
    if spec.entry_point and (wraps_one or spec.additional_wrappers or not settings.prefer_batch):
        return None
    return partial(gymnasium.make_vec, spec, vectorization_mode="vector_entry_point")


def make_batch(settings: GymSettings, count: int, seed: int, threads: int) -> VectorEnv:
    maker, kwargs = batch_maker(settings), copy.deepcopy(settings.kwargs)
    assert maker
    if "num_envs" in kwargs:
        raise Refusal("A batch's size is algo.total_envs, so leave env.kwargs.num_envs out.")
    is_by_id = isinstance(maker, partial) and not settings.factory
    parameters = inspect.signature(maker).parameters
    if settings.max_episode_steps and (is_by_id or "max_episode_steps" in parameters):
        kwargs["max_episode_steps"] = settings.max_episode_steps
    if "seed" in parameters:
        kwargs.setdefault("seed", seed)
    mode = None if is_by_id or "render_mode" in parameters else kwargs.pop("render_mode", None)
    env = maker(num_envs=count, **kwargs)
    if not isinstance(env, VectorEnv):
        raise Refusal(
            f"{settings.id} takes num_envs, so it should give a gymnasium.vector.VectorEnv, and "
            f"not a {type(env).__name__}."
        )
    if env.num_envs != count:
        raise Refusal(f"{settings.id} was asked for {count} environments, and has {env.num_envs}.")
    if is_envpool(env):
        env = _reseeded(env, seed, threads)
    elif mode:  # most environments first read it when they draw
        env.unwrapped.render_mode = mode
    for kind, arguments in _wrappers(settings, VectorWrapper):
        env = kind(env, **arguments)
    return env


def autoreset_mode(env: VectorEnv) -> AutoresetMode:
    """Never guessed, since a wrong one would train on steps that cross a reset."""
    given = (env.unwrapped.metadata | env.metadata).get("autoreset_mode")
    try:
        return AutoresetMode(given)
    except ValueError:
        raise Refusal(
            f"{type(env.unwrapped).__name__} must say how it resets, and its "
            f"metadata['autoreset_mode'] is {given!r}. Set it to gymnasium.vector.AutoresetMode's "
            "SAME_STEP, NEXT_STEP or DISABLED."
        ) from None


def own_limit(env: VectorEnv) -> int | None:
    """The most steps of an episode, as far as it tells."""
    core = env.unwrapped
    places = (core, core.spec, getattr(core.spec, "config", None))
    return next(filter(None, (getattr(each, "max_episode_steps", None) for each in places)), None)


def is_envpool(env: VectorEnv) -> bool:
    return any(kind.__module__.startswith(f"{ENVPOOL}.") for kind in type(env.unwrapped).__mro__)


def _from_envpool(name: str) -> Callable[..., Any]:
    try:
        import envpool
    except ImportError:
        raise Refusal("EnvPool is an extra: pip install 'rl-suite[envpool]'.") from None
    if name not in (known := envpool.list_all_envs()):
        raise Refusal(f"EnvPool has no environment {name!r}. {suggest(name, known)}")
    return partial(envpool.make_gymnasium, name)


def _reseeded(env: Any, seed: int, threads: int) -> VectorEnv:
    """EnvPool ignores the seed of a reset, and by default takes a thread for every core."""
    if isinstance(env, VectorWrapper):
        env.env = _reseeded(env.env, seed, threads)
        return env
    config = env.spec.config
    config = config._replace(seed=seed % 2**30, num_threads=config.num_threads or threads)
    anew = type(env)(type(env.spec)(config))
    vars(anew).update({key: value for key, value in vars(env).items() if "render" in key})
    return anew


def _wrappers(settings: GymSettings, base: type) -> list[tuple[Any, dict[str, Any]]]:
    given = ({"_target_": w} if isinstance(w, str) else copy.deepcopy(w) for w in settings.wrappers)
    return [(locate(arguments.pop("_target_"), base), arguments) for arguments in given]
