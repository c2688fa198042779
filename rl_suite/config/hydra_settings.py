"""Refuses settings under `hydra` that would have no effect.

A sweep runs under Hydra, which acts on its own settings. A single run only composes with it.
"""

import logging
from collections.abc import Sequence
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from rl_suite.config.compose import Composer
from rl_suite.config.overrides import key_of, normalize, parse
from rl_suite.errors import Refusal
from rl_suite.schemas.validation import flatten

log = logging.getLogger(__name__)

_OF_A_SWEEP = ("hydra.launcher.", "hydra.sweeper.", "hydra.sweep.")
"""An overlay may hold these for the times when it is swept."""

_UNDER_HYDRA = (
    *("hydra.launcher.", "hydra.sweeper.", "hydra.callbacks.", "hydra.mode."),
    *("hydra.sweep.dir.", "hydra.sweep.subdir.", "hydra.sweep.mode.", "hydra.output_subdir."),
    *("hydra.job.name.", "hydra.job.chdir.", "hydra.job.config.", "hydra.job.env_"),
    *("hydra.job_logging.", "hydra.hydra_logging.", "hydra.verbose."),
)
_FILLED_IN = (
    *("hydra.runtime.", "hydra.overrides.", "hydra.searchpath."),
    *("hydra.job.override_dirname.", "hydra.job.config_name."),
)
_AS_IT_IS_ANYWAY = (("hydra.job.chdir", False), ("hydra.mode", "RUN"))


def check_single_run(overrides: Sequence[str], composer: Composer) -> None:
    """Composes only what can set `hydra`, since a resumed run's other keys are not in `conf/`."""
    overrides = [normalize(text) for text in overrides]
    parse(overrides)
    given = [text for text in overrides if key_of(text).startswith(("hydra.", "hydra/"))]
    choices = [text for text in overrides if composer.is_group(key_of(text)) and text not in given]
    if not (given or composer.search_path or "experiment" in map(key_of, choices)):
        return
    try:
        changed = _changed(composer.hydra_settings([*choices, *given]))
    except Refusal:
        if given:
            raise
        return  # planning says what is wrong, unless it resumes a run and so needs no overlay
    changed = {key: value for key, value in changed.items() if (key, value) not in _AS_IT_IS_ANYWAY}
    _require_known(changed)
    typed = tuple(".".join(key_of(text).replace("/", ".").split(".")[:2]) + "." for text in given)
    for key in sorted(changed):  # env_copy comes before the env_set that Hydra fills from it
        if f"{key}.".startswith(typed) or not f"{key}.".startswith(_OF_A_SWEEP):
            raise Refusal(
                f"{_section(key)} takes effect only under -m. Add -m, which works for a single "
                "job too, with hydra.sweep.dir in place of run_dir."
            )
    if changed:
        unused = " and ".join(sorted(set(map(_section, changed))))
        log.warning("Without -m this is a single run, so the config's %s is not used.", unused)


def check_sweep(settings: DictConfig) -> None:
    """`settings` is Hydra's section of a sweep's config."""
    changed = _changed(settings)
    _require_known(changed)
    if "hydra.verbose" in changed and not any("_logging." in key for key in changed):
        raise Refusal(
            "hydra.verbose shows nothing, since Hydra's logging is off. Use verbose=true, or add "
            "hydra/job_logging=default."
        )
    if any(key in str(changed.get("hydra.sweep.subdir")) for key in ("job.num", "job.id")):
        raise Refusal(
            "hydra.sweep.subdir cannot hold a job's number or id, which changes when a sweep is "
            "repeated. Name it after the job's settings, as in 'hydra.sweep.subdir=seed-${seed}'."
        )


def _require_known(changed: dict[str, Any]) -> None:
    if "hydra.run.dir" in changed:
        raise Refusal("hydra.run.dir has no effect here. Set run_dir, or under -m hydra.sweep.dir.")
    for key in changed:
        if not f"{key}.".startswith(_UNDER_HYDRA):
            raise Refusal(f"{key} has no effect in rl_suite. Leave it out.")


def _changed(settings: DictConfig) -> dict[str, Any]:
    """The settings that differ from the built-in ones, by dotted key."""
    ours, theirs = (
        flatten(cast(dict[str, Any], OmegaConf.to_container(each, enum_to_str=True)), "hydra.")
        for each in (Composer().hydra_settings([]), settings)
    )
    return {
        key: value
        for key, value in theirs.items()
        if (key not in ours or value != ours[key]) and not f"{key}.".startswith(_FILLED_IN)
    }


def _section(key: str) -> str:
    return ".".join(key.split(".")[: 3 if key.startswith("hydra.job.") else 2])
