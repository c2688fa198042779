"""Chooses the sections of `conf/tuning/` that suit a run, and fills in what the user left alone."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import TypeAdapter, ValidationError

from rl_suite.envs.families import BATCH, VECTORS, traits_of
from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run
from rl_suite.schemas.envs import GymSettings
from rl_suite.schemas.validation import flatten, validate_section

LEAST_BATCH_STEPS = 1_000_000
"""With fewer, the totals of a batch would leave too few updates."""

GENERAL = {"auto", "general"}


@dataclass
class Origins:
    """Where a composed config came from."""

    algos: list[str] = field(default_factory=list)
    """Ours that the chosen algorithm is or descends from, eldest first."""
    traits: set[str] = field(default_factory=set)
    """Likewise of the environment, and the nearest of the network."""
    own_keys: set[str] = field(default_factory=set)
    """Those that an experiment or a file of the user's sets, and that tuning leaves alone."""
    own_tuning: list[str] = field(default_factory=list)


def tune(config: DictConfig, origins: Origins, given: set[str], folder: Path) -> list[str]:
    """Changes `config`, except for the keys `given` by the command. Returns what applied."""
    named = {*map(_plain, origins.traits | {*origins.algos})}
    if not _is_on(config, "algo.conditional", default=True):
        named.add("unconditional")
    named |= (
        {"demonstrations"} if _has(config, "demonstrations") and config.demonstrations else set()
    )
    chosen, first = origins.own_keys | given, _config_of_init_from(config)
    named |= _atari_traits(config, chosen)
    if _suits_an_eyedropper(config, chosen, first):
        named.add("eyedropper")
    traits = named | {*map(_plain, _env_traits(config))}
    if _is_on(config, "algo.hindsight.enabled"):
        traits.add("hindsight")
    if "short" not in traits:
        traits.add("long")
    if _is_dense(config, traits):
        traits.add("dense")
    if BATCH in traits:
        named.add(BATCH)
        traits -= {BATCH} if _has_a_small_budget(config) else set()
    if "algo.optimizer.name" in chosen and not _is_soap(config):
        chosen.add(
            "algo.optimizer.weight_decay"
        )  # ours is tuned for SOAP, and others may have none
    if "network.dense" in chosen and "dense" in config.network and config.network.dense is None:
        chosen.add("network.dense_norm")
    taken, applied = tuple(f"{key}." for key in chosen), []

    def fill_in(values: Mapping[str, Any]) -> bool:
        keys = [key for key in values if _has(config, key) and not f"{key}.".startswith(taken)]
        for key in keys:
            OmegaConf.update(config, key, values[key], merge=False)
        return bool(keys)

    algos = dict.fromkeys(name for algo in origins.algos for name in _lineage(folder, algo))
    for algo in algos:
        for condition, section in _sections(folder, algo).items():
            if condition == "like" or not (words := {*map(_plain, condition.split())}) <= traits:
                continue
            values = flatten(section)
            if not words <= named:  # a user's variant of the task may need far longer
                values.pop("env.default_steps", None)
            applied += [f"{origins.algos[-1]} for {condition}"] * fill_in(values)
    if first:
        is_ours = bool(traits & GENERAL) and first.get("network.name") in {*GENERAL, "compact"}
        is_alike = is_ours or first.get("network.convs") == config.network.get("convs")
        fill_in(_as_first_trained(first, is_alike))
    return [*dict.fromkeys(applied), *origins.own_tuning]


def _is_dense(config: DictConfig, traits: set[str]) -> bool:
    """Whether a learner trains our hidden layers, and nothing else. They can take bolder steps."""
    is_plain = traits & {*GENERAL, "mlp"} and VECTORS in traits
    has_memory = any(OmegaConf.select(config, f"network.{key}") for key in ("lstm", "gru"))
    return bool(is_plain) and not (has_memory or _is_on(config, "algo.asynchronous"))


def _suits_an_eyedropper(config: DictConfig, chosen: set[str], first: Mapping[str, Any]) -> bool:
    """It takes a painter that sees its target, and a pen that may go anywhere."""
    if "env.eyedropper" in chosen:
        return _is_on(config, "env.eyedropper")
    if first:
        return bool(first.get("env.eyedropper"))
    return _is_on(config, "algo.conditional") and _is_on(config, "env.jumps")


def _is_soap(config: DictConfig) -> bool:
    with suppress(OmegaConfBaseException):  # the plan explains it
        return bool(OmegaConf.select(config, "algo.optimizer.name") == "soap")
    return False


def _has_a_small_budget(config: DictConfig) -> bool:
    with suppress(ValueError, TypeError, OmegaConfBaseException):  # or it has none
        return float(config.schedule_steps or config.total_steps) < LEAST_BATCH_STEPS
    return False


def _atari_traits(config: DictConfig, chosen: set[str]) -> set[str]:
    """A user's algorithm may neither scale rewards nor whiten, so it is never `native`."""
    env, algo = (str(OmegaConf.select(config, f"{group}._target_")) for group in ("env", "algo"))
    if not (env.startswith("rl_suite.envs.atari.") and algo.startswith("rl_suite.")):
        return set()
    is_clipped = "env.reward_clip" in chosen and OmegaConf.select(config, "env.reward_clip")
    is_scaled = _is_on(config, "algo.normalize_returns") and not is_clipped
    return {"native", "normalized"} if is_scaled else {"native"}


def _config_of_init_from(config: DictConfig) -> dict[str, Any]:
    with suppress(Refusal, OmegaConfBaseException):  # the plan explains these
        if config.init_from:
            return flatten(Run(str(config.init_from)).read_config())
    return {}


def _as_first_trained(stored: Mapping[str, Any], is_alike: bool) -> dict[str, Any]:
    """The weights of `init_from` need their observations scaled, and a board seen, as they were.

    If the network `is_alike`, its layers stay too, since tuning chooses them by the algorithm.
    """
    keys = ("algo.normalize_observations", "network.scale_floats")
    board = {"network.inputs": "cells"} if stored.get("network.inputs") == "cells" else {}
    sizes = ("convs", "frame_size", "dense", "hidden", "vector_activation", "layer_norm")
    tuned = (f"network.{key}" for key in sizes)
    layers = {key: stored[key] for key in tuned if is_alike and key in stored}
    layers |= {"network.dense_norm": stored.get("network.dense_norm")} if is_alike else {}
    layers["network.salience"] = stored.get("network.salience", 0.0)
    return {key: stored.get(key, False) for key in keys} | board | layers


def _env_traits(config: DictConfig) -> set[str]:
    """Nothing for settings that are wrong, which the plan goes on to explain."""
    with suppress(Refusal, OmegaConfBaseException, ValueError):
        env = OmegaConf.to_container(config.env, resolve=True)
        if isinstance(env, dict) and "id" in env:
            own = {key: env.get(key) for key in GymSettings.model_fields if key in env}
            names = {"name": "gym", "_target_": "", "_schema_": ""}
            return traits_of(validate_section(GymSettings, own | names, "env"))
    return set()


def _is_on(config: DictConfig, key: str, default: bool = False) -> bool:
    """As the schema will read it, to which the text "false" is false."""
    with suppress(ValidationError):
        return TypeAdapter(bool).validate_python(OmegaConf.select(config, key))
    return default


def _has(config: DictConfig, key: str) -> bool:
    """An algorithm may lack a key of the one that it is tuned like."""
    section, _, name = key.rpartition(".")
    return name in ((OmegaConf.select(config, section) if section else config) or ())


def _lineage(folder: Path, algo: str) -> Iterator[str]:
    if like := _sections(folder, algo).get("like"):
        yield from _lineage(folder, like)
    yield algo


@functools.cache
def _sections(folder: Path, algo: str) -> Mapping[str, Any]:
    path = folder / f"{algo}.yaml"
    return yaml.safe_load(path.read_bytes()) if path.is_file() else {}


def _plain(name: str) -> str:
    """HalfCheetah is half_cheetah."""
    return name.replace("_", "").lower()
