"""Turns the keyword arguments of a Python call into overrides, and the objects that those name."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from rl_suite import handover
from rl_suite.config.compose import CONF, Composer
from rl_suite.config.overrides import GROUPS, as_dict, key_of, normalize, parse, written
from rl_suite.envs.factories import settings_for
from rl_suite.errors import Refusal
from rl_suite.schemas.validation import flatten, merge

_GYM_ID = re.compile(r".*[:/].*|.*-v\d+")


class Keywords:
    """`objects` gathers what was given as a class or a function, for `handover.lending`."""

    def __init__(self, classes: Iterable[type] = ()) -> None:
        self.objects: dict[str, Any] = {}
        self._plain(list(classes), "classes")

    def overrides(
        self, given: Sequence[str], keywords: Mapping[str, Any], composer: Composer
    ) -> list[str]:
        """Those `given`, and then the keywords'."""
        words = []
        for key, value in keywords.items():
            section = value
            if key in GROUPS and value is not None:
                section = dict(value) if isinstance(value, Mapping) else {"name": value}
                if (choice := section.pop("name", None)) is not None:
                    option, section = self._choose(key, choice, section, given, composer)
                    words += [f"{key}={option}"] * bool(option)
                if not section:
                    continue
            plain = self._plain(section, key)
            adds_keys = isinstance(plain, dict) and "_schema_" in plain
            leaves = flatten({key: plain}).items()
            words += [f"{'++' * adds_keys}{name}={written(leaf)}" for name, leaf in leaves]
        if twice := sorted({*map(key_of, given)} & {*map(key_of, words)}):
            raise Refusal(f"{twice[0]} is set both by an override and by a keyword argument.")
        return [*given, *words]

    def env_changes(self, env: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The keys that make a stored run's environment, which has these `kwargs`, into `env`."""
        section = dict(env) if isinstance(env, Mapping) else {"name": env}
        choice, changes = section.pop("name", None), self._plain(section, "env")
        if isinstance(choice, str):
            return {"id": choice, "factory": None} | changes
        if choice is None:
            return changes
        return self._factory(choice, merge(kwargs, changes.get("kwargs", {}))) | changes

    def _choose(
        self,
        group: str,
        choice: Any,
        section: dict[str, Any],
        given: Sequence[str],
        composer: Composer,
    ) -> tuple[str | None, dict[str, Any]]:
        """The option of the group that `choice` starts from, and the section with its keys."""
        if group == "env":
            is_id = isinstance(choice, str) and (
                _GYM_ID.fullmatch(choice) or choice in gymnasium.registry
            )
            if isinstance(choice, str) and (not is_id or choice in composer.options(group)):
                return choice, section
            own = [normalize(word) for word in given if key_of(word).startswith("env.kwargs")]
            kwargs = as_dict(parse(own)).get("env", {}).get("kwargs", {})
            changes = self.env_changes(section | {"name": choice}, kwargs)
            return "gym", {k: v for k, v in changes.items() if (k, v) != ("factory", None)}
        if isinstance(choice, str):
            return choice, section
        if not isinstance(choice, type) or group not in ("algo", "network"):
            kinds = "a name or a class" if group in ("algo", "network") else "a name"
            raise Refusal(f"{group}= takes {kinds}, not {choice!r}.")
        is_chosen = group == "network" or group in map(key_of, given)
        return None if is_chosen else _inherited_algo(choice), section | {"_target_": choice}

    def _factory(self, factory: Any, kwargs: dict[str, Any]) -> dict[str, str]:
        if not callable(factory):
            raise Refusal(
                "env= takes a preset's name, a Gymnasium id or a function that makes an "
                f"environment, such as `lambda: gymnasium.make(...)`, not {factory}."
            )
        self.objects[handover.FACTORY] = factory
        return settings_for(factory, kwargs)

    def _plain(self, value: Any, key: str) -> Any:
        """As YAML can hold it."""
        if isinstance(value, Mapping):
            return {name: self._plain(item, f"{key}.{name}") for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(item, key) for item in value]
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, type) and not key.startswith("env.kwargs"):
            self.objects[name := handover.name_of(value)] = value
            return name
        hint = " Give it to the environment inside a function, and that to env=."
        raise Refusal(
            f"{key} cannot be a {type(value).__name__}: a config holds numbers, text, lists and "
            f"mappings.{hint * key.startswith('env.')}"
        )


def _inherited_algo(own: type) -> str:
    """The option whose class is the nearest ancestor."""
    ours = Composer()
    options = (path.stem for path in sorted(CONF.glob("algo/*.yaml")))
    by_class = {ours.section("algo", option)["_target_"]: option for option in options}
    for name in map(handover.name_of, own.__mro__):
        if name in by_class:
            return by_class[name]
    raise Refusal(
        f"{own.__name__} descends from none of the suite's algorithms, so its settings are not "
        'known. Name the YAML that has them too, as in train(["algo=a3c"], algo=CLASS).'
    )
