"""Makes a PettingZoo environment from its id, its module or a caller's function."""

import copy
import importlib
import re
import sys
import warnings
from contextlib import suppress
from typing import Any

from rl_suite.envs.agents.turns import Game, Parallel, TurnBased
from rl_suite.envs.factories import call_factory
from rl_suite.errors import RunError, suggest
from rl_suite.plugins import handover
from rl_suite.schemas.envs import PettingZooSettings

KINDS: dict[str, type[Game]] = {"parallel": Parallel, "aec": TurnBased}
"""By PettingZoo's names. The first is the faster, where an environment has both."""


def make_game(settings: PettingZooSettings) -> Game:
    import pettingzoo

    kwargs = copy.deepcopy(settings.kwargs)
    if settings.factory:
        env = call_factory(settings, kwargs)
        return Parallel(env) if isinstance(env, pettingzoo.ParallelEnv) else TurnBased(env)
    if re.fullmatch(r"[\w.]+", settings.id):
        return _from_module(settings.id, kwargs)
    if found := _registered(settings.id):
        return KINDS[found[0]](pettingzoo.make(*found, **kwargs))
    hint = suggest(settings.id, {*pettingzoo.aec_registry, *pettingzoo.parallel_registry})
    raise RunError(
        f"PettingZoo has no such id. {hint} "
        "Name your own as env.id=module:Id-v0, where importing the module registers it."
    )


def is_pettingzoo_id(id: str) -> bool:
    """Its own ids have a namespace, and a caller who registered others has imported it."""
    with suppress(Exception):  # making the environment will say what is wrong
        if "/" in id or ":" in id or "pettingzoo" in sys.modules:
            return bool(_registered(id))
    return False


def _registered(id: str) -> tuple[Any, Any] | None:
    """The kind and the registration."""
    import pettingzoo
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    for kind in KINDS:
        if spec := handover.find(f"{kind}:{id}"):  # as the caller of this run registered it
            return kind, spec
    module, _, name = id.rpartition(":")
    if module:
        importlib.import_module(module)
    for kind in KINDS:
        with suppress(PettingZooRegistryError):
            return kind, pettingzoo.spec(kind, name)
    return None


def _from_module(name: str, kwargs: dict[str, Any]) -> Game:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        module = importlib.import_module(name)
    for function, kind in (("parallel_env", Parallel), ("env", TurnBased)):
        if callable(make := getattr(module, function, None)):
            return kind(make(**kwargs))
    raise RunError("That module has no function parallel_env, nor one named env.")
