"""Turns the keyword arguments of a Python call into overrides, and the objects that those name."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from rl_suite.config.compose import CONF, Composer
from rl_suite.config.overrides import GROUPS, as_dict, key_of, normalize, parse, written
from rl_suite.envs.agents.making import is_pettingzoo_id
from rl_suite.envs.factories import GYM, PETTINGZOO, settings_for
from rl_suite.errors import Refusal
from rl_suite.plugins import handover
from rl_suite.runs.directory import Run
from rl_suite.schemas.validation import flatten, merge

_GYM_ID = re.compile(r".*[:/].*|.*-v\d+")


class Keywords:
    """`objects` gathers what was given as a class or a function, for `handover.lending`."""

    def __init__(self, classes: Iterable[type] = ()) -> None:
        self.objects: dict[str, Any] = {}
        self._stored_kwargs: dict[str, Any] = {}
        self._plain(list(classes), "classes")

    def overrides(
        self, given: Sequence[str], keywords: Mapping[str, Any], composer: Composer
    ) -> list[str]:
        """Those `given`, and then the keywords'."""
        words = []
        named = as_dict(parse(word for word in map(normalize, given) if key_of(word) == "run_dir"))
        if (place := keywords.get("run_dir") or named.get("run_dir")) and Run(place).exists():
            self._stored_kwargs = Run(place).read_config()["env"].get("kwargs") or {}
        for key, value in keywords.items():
            section = value
            if key == handover.DEMONSTRATOR and not isinstance(value, str | os.PathLike | None):
                section = self._demonstrator(value)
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

    def env_changes(self, env: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The keys that make a run's environment, which has the `stored` ones, into `env`."""
        return self._env(env, stored)[1]

    def _env(self, env: Any, stored: Mapping[str, Any]) -> tuple[str | None, dict[str, Any]]:
        """Those keys, after the option that an id or a function calls for."""
        section = dict(env) if isinstance(env, Mapping) else {"name": env}
        choice, changes = section.pop("name", None), self._plain(section, "env")
        if choice is None or choice == stored.get("name"):
            return None, changes
        if not isinstance(choice, str):
            kwargs = merge(stored.get("kwargs") or {}, changes.get("kwargs", {}))
            keys = self._factory(choice, kwargs)
            return keys.pop("name"), keys | changes
        if not _is_id(choice):
            raise Refusal(
                f"The run has env={stored.get('name')}. Give another by its Gymnasium id, or its "
                "PettingZoo id."
            )
        is_zoo = choice.rpartition(":")[2] not in gymnasium.registry and is_pettingzoo_id(choice)
        return PETTINGZOO if is_zoo else GYM, {"id": choice} | changes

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
            if isinstance(choice, str) and (
                not _is_id(choice) or choice in composer.options(group)
            ):
                return choice, section
            own = [normalize(word) for word in given if key_of(word).startswith("env.kwargs")]
            kwargs = merge(
                self._stored_kwargs, as_dict(parse(own)).get("env", {}).get("kwargs", {})
            )
            return self._env(section | {"name": choice}, {"kwargs": kwargs})
        if isinstance(choice, str):
            return choice, section
        if not isinstance(choice, type) or group not in ("algo", "network"):
            kinds = "a name or a class" if group in ("algo", "network") else "a name"
            raise Refusal(f"{group}= takes {kinds}, not {choice!r}.")
        is_chosen = group == "network" or group in map(key_of, given)
        return None if is_chosen else _inherited_algo(choice), section | {"_target_": choice}

    def _demonstrator(self, given: Any) -> str:
        """Its name, for the config."""
        if not (callable(given) or hasattr(given, "iterate_episodes")):
            raise Refusal(
                "demonstrations= takes a function, a run, an .npz file's path or a Minari data "
                f"set, not a {type(given).__name__}."
            )
        self.objects[handover.DEMONSTRATOR] = given
        name = getattr(given, "id", None) or getattr(given, "__name__", type(given).__name__)
        return handover.address_of(given) or name

    def _factory(self, factory: Any, kwargs: dict[str, Any]) -> dict[str, str]:
        if not callable(factory):
            raise Refusal(
                "env= takes a preset's name, an id of Gymnasium or PettingZoo, or a function "
                f"that makes an environment, such as `lambda: gymnasium.make(...)`, "
                f"not {factory}."
            )
        self.objects[handover.FACTORY] = factory
        return settings_for(factory, kwargs)

    def _plain(self, value: Any, key: str) -> Any:
        """As YAML can hold it."""
        if key == "eval.env.name":
            raise Refusal("eval.env.name would only change a label. Set eval.env.id or its kwargs.")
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
            if self.objects.setdefault(name := handover.name_of(value), value) is not value:
                raise Refusal(f"Two different classes are called {name}. Give each its own name.")
            return name
        hint = " Give it to the environment inside a function, and that to env=."
        raise Refusal(
            f"{key} cannot be a {type(value).__name__}: a config holds numbers, text, lists and "
            f"mappings.{hint * key.startswith('env.')}"
        )


def _is_id(name: str) -> bool:
    return bool(_GYM_ID.fullmatch(name)) or name in gymnasium.registry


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
