"""The config of a run that goes on: what it stored, with the overrides laid over it."""

from collections.abc import Sequence
from typing import Any

from omegaconf import DictConfig, OmegaConf

from rl_suite.config.compose import Composer
from rl_suite.config.overrides import GROUPS, as_dict, parse
from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run
from rl_suite.runs.provenance import was_ever_given
from rl_suite.schemas.run import BUDGETS, Config
from rl_suite.schemas.validation import flatten, merge, validate

FIXED = ("seed", "env", "network", "algo", "demonstrations")
"""What makes a run the experiment that it is."""


def resumed_values(
    run: Run, stored: dict[str, Any], overrides: Sequence[str], composer: Composer
) -> dict[str, Any]:
    """Naming the run's own `env`, `algo`, `network` or `experiment` again changes nothing."""
    parsed = [o for o in parse(overrides) if not o.is_hydra_override()]
    values = stored | {"job_name": None, "task_index": None}  # those were of one launcher
    for override in (o for o in parsed if o.key_or_group in GROUPS):
        group, option = override.key_or_group, override.value()
        was = stored.get(group) if group == "experiment" else stored[group].get("name")
        if group == "cluster":
            values[group] = composer.section(group, str(option))
        elif option != was:
            raise _changed(run, [f"{group}: {was} -> {option}"])
    if any(override.key_or_group in BUDGETS for override in parsed) and _has_default_budget(
        run, stored
    ):
        values["total_steps"] = None
    changes = as_dict(o for o in parsed if o.key_or_group not in GROUPS)
    if "${" in str(changes):
        with composer.explaining([]):
            whole = OmegaConf.create(merge(_without_interpolations(values), changes))
            changes = _resolved(changes, whole)
    return merge(values, changes)


def _resolved(changes: dict[str, Any], whole: DictConfig) -> dict[str, Any]:
    def value(key: str, given: Any) -> Any:
        found = whole[key]
        if isinstance(given, dict):
            return _resolved(given, found)
        return OmegaConf.to_object(found) if OmegaConf.is_config(found) else found

    return {key: value(key, given) for key, given in changes.items()}


def _without_interpolations(stored: Any) -> Any:
    """Overrides may refer to a stored config, but it must not read the environment through them."""
    if isinstance(stored, dict):
        return {key: _without_interpolations(item) for key, item in stored.items()}
    if isinstance(stored, list):
        return list(map(_without_interpolations, stored))
    return stored.replace("${", "{") if isinstance(stored, str) else stored


def require_same_experiment(run: Run, stored: dict[str, Any], config: Config) -> None:
    before = flatten(validate(stored).model_dump(include=set(FIXED)))
    after = flatten(config.model_dump(include=set(FIXED)))
    before["env.made_by"] = after.get("env.made_by")  # it may move, since env.factory is compared
    keys = (key for key in before | after if before.get(key) != after.get(key))
    if changes := [f"{key}: {before.get(key)} -> {after.get(key)}" for key in keys]:
        raise _changed(run, changes)


def _has_default_budget(run: Run, stored: dict[str, Any]) -> bool:
    is_default = stored.get("total_steps") == stored["env"].get("default_steps")
    return is_default and not was_ever_given(run, "total_steps")


def _changed(run: Run, changes: list[str]) -> Refusal:
    return Refusal(
        f"Cannot resume {run} as another experiment ({'; '.join(changes)}). "
        f"To start a new run from its weights, give init_from={run} in place of run_dir."
    )
