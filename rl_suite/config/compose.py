"""Composes `conf/` with overrides, and words Hydra's errors for people."""

import copy
import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigSource
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from rl_suite.config.overrides import GROUPS, as_dict, key_of, parse, written
from rl_suite.config.tuning import Origins, tune
from rl_suite.config.user_source import UserSource
from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.expansion import require_few_interpolations
from rl_suite.schemas.validation import flatten

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
"""Inside the package in a wheel, and beside it in a checkout."""


def _auto_network(algo: str, env: str) -> str:
    """The option that `network=auto` stands for."""
    table = yaml.safe_load((CONF / "auto_network.yaml").read_bytes())
    return table["algo"].get(algo) or table["env"].get(env) or table["otherwise"]


OmegaConf.register_new_resolver("auto_network", _auto_network, replace=True)


class Composer:
    """The built-in configs, together with a user's own folders of them."""

    def __init__(self, config_dir: str | None = None, overrides: Sequence[str] = ()) -> None:
        """Of the `overrides`, only `hydra.searchpath` counts. It comes after `config_dir`."""
        places: list[Path | str] = []
        if config_dir is not None:
            folder = Path(config_dir).expanduser().absolute()
            if not folder.is_dir():
                raise Refusal(f"--config-dir {config_dir} is not a directory.")
            places.append(folder)
        for override in parse(text for text in overrides if key_of(text) == "hydra.searchpath"):
            if not isinstance(entries := override.value(), list):
                raise Refusal("hydra.searchpath is a list, as in hydra.searchpath=[file://conf].")
            for entry in (re.sub("^(file|user)://", "", str(each)) for each in entries):
                places.append(entry if "://" in entry else Path(entry).absolute())
        self._folders = [CONF, *(place for place in places if isinstance(place, Path))]
        Plugins.instance().register(UserSource)
        self._addresses = [f"user://{p}" if isinstance(p, Path) else p for p in places]
        """Where Hydra looks after the suite's own configs: folders, or such as `pkg://...`."""
        self.search_path = [f"hydra.searchpath={written(self._addresses)}"] if places else []

    def is_group(self, key: str) -> bool:
        return any(os.path.isdir(folder / key.partition("@")[0]) for folder in self._folders)

    def options(self, group: str) -> list[str]:
        return sorted({p.stem for folder in self._folders for p in (folder / group).glob("*.yaml")})

    def compose(self, overrides: Sequence[str]) -> dict[str, Any]:
        """The config as plain data, with interpolations resolved."""
        with self.explaining(overrides):
            composed, parsed = self._compose(overrides), parse(overrides)
            origins = self.origins_of(overrides)
            given = set(flatten(as_dict(o for o in parsed if not self.is_group(o.key_or_group))))
            tuned_by = tune(composed, origins, given, CONF / "tuning")
            return to_values(composed, composed.hydra.runtime.choices) | {"tuned_by": tuned_by}

    def origins_of(self, overrides: Sequence[str]) -> Origins:
        """Remembered, where no file of the user's can have changed."""
        chosen = tuple(text for text in overrides if self.is_group(key_of(text)))
        return self.origins(chosen) if self.search_path else _built_in_origins(chosen)

    def origins(self, chosen: Sequence[str]) -> Origins:
        """Follows the files that these choices of options bring in."""
        origins, network = Origins(), ""
        with _own_hydra():
            loader = GlobalHydra.instance().config_loader()
            found = loader.compute_defaults_list(
                "config", [*self.search_path, *chosen], RunMode.RUN
            )
            sources = [*loader.get_sources(), *self._user_sources()]
            for entry in found.defaults:
                path = entry.config_path.removesuffix(".yaml")
                group, _, name = path.rpartition("/")
                source = next(each for each in sources if each.is_config(path))
                is_ours = source.provider in ("main", "hydra", "schema")
                if group == "experiment" or not is_ours:
                    values = cast(dict, OmegaConf.to_container(source.load_config(path).config))
                    origins.own_keys.update(flatten(values, entry.package and f"{entry.package}."))
                    origins.own_tuning += [f"your {path}.yaml"] * path.startswith("tuning/")
                elif group == "algo":
                    origins.algos.append(name)
                elif group == "env":
                    origins.traits.add(name)
                elif group == "network":
                    network = name
        origins.traits.add(network)
        return origins

    def hydra_settings(self, overrides: Sequence[str]) -> DictConfig:
        """The section that `compose` leaves out."""
        with self.explaining(overrides):
            return self._compose(overrides).hydra

    def section(self, group: str, option: str, overrides: Sequence[str] = ()) -> dict[str, Any]:
        """One option of a group, on its own."""
        chosen = (*overrides, f"{group}={option}")
        values = self.compose(chosen) if self.search_path else copy.deepcopy(_built_in(chosen))
        return values[group]

    @contextmanager
    def explaining(self, overrides: Sequence[str]) -> Iterator[None]:
        """Turns an error of composition into a refusal."""
        try:
            yield
        except MissingConfigException as error:
            group, _, option = (error.missing_cfg_file or "").partition("/")
            if group == "hydra" and (extra := re.search("optuna|submitit", option)):
                name = {"optuna": "search", "submitit": "slurm"}[extra[0]]
                raise Refusal(f"This needs a plugin: pip install 'rl-suite[{name}]'.") from None
            if group not in GROUPS:
                raise Refusal(str(error).splitlines()[0]) from None
            hint = suggest(option, self.options(group))
            raise Refusal(f"There is no {group}={option}. {hint}") from None
        except MissingMandatoryValue as error:
            raise Refusal(f"{error.full_key} needs a value: add {error.full_key}=...") from None
        except (
            HydraException,
            OmegaConfBaseException,
            yaml.YAMLError,
            ValueError,
            OSError,
            RecursionError,
        ) as error:
            if unknown := re.match(r"Could not override '([^']+)'", str(error)):
                hint = suggest(unknown[1], self._keys_near(unknown[1], overrides))
                raise Refusal(f"There is no key {unknown[1]}. {hint}") from None
            cause = f": {error.__cause__}" if error.__cause__ else ""
            raise Refusal(f"Cannot load the config. {error}{cause}") from None
        except KeyError as error:  # Hydra wraps its other failed lookups, but not os.environ's
            raise Refusal(
                f"hydra.job.env_copy names {error}, but no such environment variable is set."
            ) from None

    def _user_sources(self) -> list[ConfigSource]:
        kinds: list[Any] = Plugins.instance().discover(ConfigSource) if self._addresses else []
        by_scheme = {kind.scheme(): kind for kind in kinds}
        return [by_scheme[each.partition("://")[0]]("user", each) for each in self._addresses]

    def _compose(self, overrides: Sequence[str]) -> DictConfig:
        with _own_hydra():
            return hydra.compose("config", [*self.search_path, *overrides], True)

    def _keys_near(self, key: str, overrides: Sequence[str]) -> list[str]:
        """The keys of `key`'s section if it names one, or else all keys."""
        choices = [text for text in overrides if text.partition("=")[0] in GROUPS]
        values = cast(dict[str, Any], OmegaConf.to_container(self._compose(choices)))
        if not key.startswith("hydra."):
            del values["hydra"]
        keys = [*GROUPS, *(name for name in flatten(values) if not name.endswith("_"))]
        section = key.partition(".")[0] + "."
        return [name for name in keys if name.startswith(section)] or keys


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Hydra keeps one global instance, and the caller may be using it."""
    shared = GlobalHydra.instance()
    callers, shared.hydra = shared.hydra, None
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    finally:
        GlobalHydra.set_instance(shared)
        shared.hydra = callers


@functools.cache
def _built_in_origins(chosen: tuple[str, ...]) -> Origins:
    return Composer().origins(chosen)


@functools.cache
def _built_in(overrides: tuple[str, ...]) -> dict[str, Any]:
    """A refusal tries every option of a group, and a sweep may be refused many times."""
    return Composer().compose(overrides)


def to_values(composed: DictConfig, choices: Mapping[str, str | None]) -> dict[str, Any]:
    """Plain data, with each group's section named after the option that was chosen."""
    own = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    require_few_interpolations(cast(dict[str, Any], OmegaConf.to_container(own)))
    values = cast(dict[str, Any], OmegaConf.to_container(own, resolve=True, throw_on_missing=True))
    for group in GROUPS:
        if group == "experiment":
            values[group] = choices.get(group)
        elif isinstance(values.get(group), dict):
            values[group] = {"name": choices.get(group)} | values[group]
    return values
