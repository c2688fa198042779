"""The manual's references: config keys from `conf/`, and metrics from the glossary."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from markup import table

from rl_suite.config.compose import CONF
from rl_suite.runs import metrics

GLOSSARY = yaml.safe_load(Path(metrics.__file__).with_name("glossary.yaml").read_bytes())


def all_metrics() -> str:
    rows = [
        [f"`{name}`", entry["is"], ", ".join(entry.get("by", ["all"]))]
        for name, entry in GLOSSARY.items()
    ]
    return table(["Metric", "Meaning", "Logged by"], rows)


def config_keys(group: str) -> str:
    """A section for each option of a group, or with `config` the keys that belong to none."""
    if group == "config":
        keys = [row for row in _keys(CONF / "config.yaml", "") if not row[0].startswith("hydra.")]
        return _keys_table(keys, {})
    options = {path: [*_keys(path, group)] for path in sorted((CONF / group).rglob("*.yaml"))}
    others = [*_keys(CONF / "config.yaml", ""), *itertools.chain(*options.values())]
    meanings: dict[str, set[str]] = {}
    for key, _, meaning in others:
        meanings.setdefault(key, set()).update(filter(None, [meaning]))
    return "\n\n".join(_section(path, group, keys, meanings) for path, keys in options.items())


def _section(path: Path, group: str, keys: list[list[str]], meanings: dict[str, set[str]]) -> str:
    name, text = path.relative_to(CONF / group).with_suffix("").as_posix(), path.read_text("utf-8")
    comments = itertools.takewhile(lambda line: line.startswith("#"), text.splitlines())
    words = [line[2:] for line in comments if "@package" not in line]
    for parent in (yaml.safe_load(text) or {}).get("defaults", ()):
        if isinstance(parent, str) and parent != "_self_" and "${" not in parent:
            words.append(f"It starts from `{parent}`.")
    heading = f"### `{name}`" if "/" in name else f"### `{group}={name}`"
    return "\n\n".join(filter(None, [heading, " ".join(words), _keys_table(keys, meanings)]))


def _keys_table(keys: list[list[str]], meanings: dict[str, set[str]]) -> str:
    """A key without a comment borrows one, if its other files all agree."""
    rows = []
    for key, default, meaning in keys:
        if not meaning and len(meanings.get(key, ())) == 1:
            (meaning,) = meanings[key]
        rows.append([f"`{key}`", f"`{default}`", meaning])
    return table(["Key", "Default", "Meaning"], rows) if rows else ""


def _keys(path: Path, group: str) -> Iterator[list[str]]:
    """Each key's dotted name, its default as written, and the comment beside it."""
    text = path.read_text("utf-8")
    lines = text.splitlines()

    def walk(node: Any, prefix: str) -> Iterator[list[str]]:
        for key, value in node.value:
            name, line = prefix + key.value, lines[key.start_mark.line]
            comment = (re.findall(r"  # (.*)", line) or [""])[0]
            if key.value == "defaults" or key.value.startswith("_"):
                continue
            if isinstance(value, yaml.MappingNode) and value.value:
                yield from walk(value, f"{name}.")
            else:
                default = text[value.start_mark.index : value.end_mark.index]
                yield [name, " ".join(default.split()), comment]

    is_global = not group or "@package _global_" in text
    yield from walk(yaml.compose(text), "" if is_global else f"{group}.")
