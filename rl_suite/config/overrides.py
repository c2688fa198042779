"""Hydra's `key=value` overrides."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from rl_suite.config.spelling import PATHS_AND_NAMES, respelled
from rl_suite.errors import Refusal
from rl_suite.schemas.validation import flatten, merge

GROUPS = ("env", "algo", "network", "cluster", "experiment")

_TEXT = re.compile(rf"\+{{0,2}}({PATHS_AND_NAMES})")
_ITEM = re.compile(
    r"""'(\\.|[^'])*'|"(\\.|[^"])*"|\$\{[^}]*\}"""
    r"|(?<![^\[{,])(?P<head>\s*(?:(?P<name>[A-Za-z_]\w*):\s*)?)(?P<item>[\w.:+-]+)(?=\s*([\]},]|$))"
)
"""What is left alone in a value, or else one of its items, perhaps under a name."""
_OPEN_ENDED = re.compile(r"\+?((env\.kwargs|eval\.env)\b.*)", re.DOTALL)


def normalize(override: str, sweep: bool = False) -> str:
    """Spares the user some of Hydra's rules.

    Paths and names need no second layer of quotes, and keys under `env.kwargs` and `eval.env`
    need no `+`. Lists of hosts need no brackets. In a sweep, a comma still separates values.
    `hydra.run.dir` means `run_dir`, and values are read by the rules of `spelling`.
    """
    key, equals, value = override.partition("=")
    if key == "hydra.run.dir" and not sweep:
        return normalize(f"run_dir={value}")
    if key in ("cluster.ps_hosts", "cluster.worker_hosts") and not re.search("['\"]", value):
        is_bracketed = value[:1] + value[-1:] == "[]"  # an IPv6 entry ends with its port
        hosts = (value[1:-1] if is_bracketed else value).replace(",", " ").split()
        return f"{key}=[{','.join(map(repr, hosts))}]"
    is_plain = (
        value.lower() in ("null", "none")
        or value[:1] in ("'", '"')
        or (sweep and "," in value and "hydra" not in key)
    )
    if equals and _TEXT.fullmatch(key) and not is_plain:
        return f"{key}={written(value)}"
    if equals and key_of(key) not in GROUPS and "/" not in key:
        override = f"{key}={_respelled(key_of(key), value)}"
    if open_ended := _OPEN_ENDED.fullmatch(override):
        return f"++{open_ended[1]}"
    if key in (f"+{group}" for group in GROUPS):
        return override[1:]
    return override


def _respelled(key: str, value: str) -> str:
    def one(found: re.Match[str]) -> str:
        if not found["item"] or (found["name"] and "{" not in value):  # such as module:Id-v0
            return found[0]
        own_key = f"{key}.{found['name']}" if found["name"] else key
        return found["head"] + respelled(own_key, found["item"])

    return _ITEM.sub(one, value)


def key_of(override: str) -> str:
    return override.lstrip("+~").partition("=")[0]


def from_flag(flag: str) -> list[str]:
    """The overrides that `--key=value` stands for. `wandb agent` prints values as Python does."""
    key, _, text = flag.removeprefix("--").partition("=")
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = text
    if not isinstance(value, dict | list | None):
        return [f"{key}={text}"]
    return [f"{name}={written(leaf)}" for name, leaf in flatten({key: value}).items()]


def written(value: Any) -> str:
    """In Hydra's grammar."""
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{written(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{','.join(map(written, value))}]"
    if isinstance(value, str):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value)


def parse(overrides: Iterable[str]) -> list[Override]:
    parser, parsed = OverridesParser.create(), []
    for text in overrides:
        try:
            (override,) = parser.parse_overrides([text])
        except HydraException:
            raise Refusal(
                f"Cannot read {text!r}. Write key=value, and put a value with brackets, commas "
                "or other punctuation in quotes that the shell leaves in place: key=\"'a (b)'\"."
            ) from None
        if override.is_sweep_override():
            raise Refusal(f"{text} gives several values. Add -m to sweep over them.")
        parsed.append(override)
    return parsed


def as_dict(overrides: Iterable[Override]) -> dict[str, Any]:
    """Nested dictionaries from dotted keys."""
    values: dict[str, Any] = {}
    for override in overrides:
        value = None if override.is_delete() else override.value()
        for key in reversed(override.key_or_group.split(".")):
            value = {key: value}
        assert isinstance(value, dict)
        values = merge(values, value)
    return values
