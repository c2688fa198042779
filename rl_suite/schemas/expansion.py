"""Refuses a small config that would expand into a huge one, before anything expands it.

A YAML alias or an interpolation stands for a copy of what it names, so a few lines that each name
the line before several times can stand for billions of values.
"""

import functools
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import yaml

from rl_suite.errors import Refusal

MAX_COPIES = 10_000
"""How many values the references of one config may add to those that are written out."""

_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(?:oc\.\w+:\s*)?(\.*)([\w.\[\]-]+)\s*[,}]")

Node = TypeVar("Node", bound=Hashable)
Place = tuple[str, ...]


def require_few_aliases(document: str | bytes, name: object) -> None:
    """Raises `yaml.YAMLError` if the document is not YAML."""

    def parts(node: yaml.Node | None) -> Iterable[yaml.Node | None]:
        if isinstance(node, yaml.MappingNode):
            return [part for pair in node.value for part in pair]
        return node.value if isinstance(node, yaml.SequenceNode) else []

    def root() -> yaml.Node | None:
        return yaml.compose(document, yaml.SafeLoader)

    _require_few_copies(root, parts, f"The aliases (*name) or brackets of {name}")


def require_few_interpolations(values: dict[str, Any]) -> None:
    """`values` is a config whose `${...}` are not yet resolved."""
    found: dict[Place, list[Place]] = {}

    def visit(place: Place, value: Any) -> Place:
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            found[place] = [visit((*place, str(key)), item) for key, item in items]
        else:
            found[place] = [
                (*place[: -len(dots)], *re.findall(r"[\w-]+", key))  # with no dots, from the top
                for dots, key in _REFERENCE.findall(str(value))
            ]
        return place

    _require_few_copies(
        lambda: visit((), values),
        lambda place: found.get(place, []),
        "The config's interpolations (${key})",
    )


def _require_few_copies(
    root: Callable[[], Node], parts: Callable[[Node], Iterable[Node]], what: str
) -> None:
    @functools.cache
    def size(node: Node) -> int:
        return 1 + sum(map(size, parts(node)))

    try:
        copies = size(root()) - size.cache_info().currsize
    except RecursionError:
        raise Refusal(f"{what} go round in a circle, or are nested too deeply.") from None
    if copies > MAX_COPIES:
        raise Refusal(
            f"{what} stand for {copies:,} values, and at most {MAX_COPIES:,} can be read."
        )
