"""Keeps someone else's run from importing the code that its config names.

Starting a run leaves a mark in the user's state directory, where a run cannot forge it.
"""

import hashlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run
from rl_suite.runs.migration import migrate_config
from rl_suite.runs.provenance import run_id
from rl_suite.schemas.run import OPPONENTS

log = logging.getLogger(__name__)

_SUITE = tuple(
    f"rl_suite.{part}." for part in ("envs", "games", "algorithms", "networks", "schemas")
)
_CLASS_KEYS = ("_target_", "_schema_", "wrappers", "rules")


def outside_code(value: Any, key: str = "", ids_are_modules: bool = False) -> Iterator[str]:
    """The modules, classes, programs and downloads that a config would bring in from outside."""
    if isinstance(value, dict):
        if not key and isinstance(env := value.get("env"), dict):
            ids_are_modules |= "PettingZoo" in str(env.get("_target_"))
        for name, item in value.items():
            yield from outside_code(item, name, ids_are_modules)
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from outside_code(item, key, ids_are_modules)
    elif value is not None:  # the schemas take bytes and numbers as text too
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        names_class = key in _CLASS_KEYS and not text.startswith(_SUITE)
        names_program = key == "opponent" and text not in OPPONENTS
        names_module = key == "made_by" or (key == "id" and (ids_are_modules or ":" in text))
        if names_class or names_program or names_module:
            yield text
        elif key == "download" and value is not False:
            yield "data from the mirror that it names"


def remember(run: Run, values: dict[str, Any]) -> None:
    """Notes that this user started `run` with this config."""
    if any(outside_code(values)):
        mark = _mark(run, values)
        try:
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        except OSError as error:
            log.warning("Cannot write %s (%s): this run will need --trust.", mark, error.strerror)


def read_trusted_config(run: Run, trust: bool, evaluates: bool = True) -> dict[str, Any]:
    """`evaluates` is false for a caller that will not follow the config's `eval` section."""
    values = run.unmigrated_config()
    code = sorted(set(outside_code(values if evaluates else values | {"eval": None})))
    if code and not trust and not _mark(run, values).exists():
        raise Refusal(
            f"{run} would import {', '.join(code)}, and you did not start it with that config. "
            "If you trust it, add --trust."
        )
    return migrate_config(values)


def _mark(run: Run, values: dict[str, Any]) -> Path:
    # Whole sections, because the arguments of trusted code can be as harmful as other code.
    sections = [values.get(name) for name in ("env", "algo", "network")]
    evaluation = values["eval"] if isinstance(values.get("eval"), dict) else {}
    sections += [evaluation.get("env"), *filter(None, [evaluation.get("opponent")])]
    digest = hashlib.sha256(json.dumps([run_id(run), sections], default=repr).encode())
    return platformdirs.user_state_path("rl_suite") / "trusted" / digest.hexdigest()
