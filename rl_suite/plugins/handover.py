"""The objects of a Python caller that no other process could import: factories and classes.

A config only names them. They go, pickled, through the private pipe of each process that the call
starts, and never into a run's files.
"""

import functools
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import cloudpickle

from rl_suite.errors import Refusal

FACTORY = "env.factory"
"""The name of the function that makes the environment."""

DEMONSTRATOR = "demonstrations"
"""The name of a function or a data set. Only the caller's own process needs it."""

_lent: ContextVar[Mapping[str, Any]] = ContextVar("lent", default=MappingProxyType({}))
_received: dict[str, bytes] = {}


@contextmanager
def lending(objects: Mapping[str, Any]) -> Iterator[None]:
    token = _lent.set(objects)
    try:
        yield
    finally:
        _lent.reset(token)


def name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def address_of(thing: Any) -> str | None:
    """`module:name`, if another process that imports that would get this function or class."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", "")
    if module == "__main__" or not getattr(sys.modules.get(module or ""), "__spec__", None):
        return None
    with suppress(AttributeError, ValueError):
        return address if pkgutil.resolve_name(address := f"{module}:{name}") is thing else None
    return None


def find(name: str) -> Any:
    """None if nothing has that name. Each is unpickled late, since that may run TensorFlow."""
    return _unpacked(name) if name in _received else _lent.get().get(name)


def pack(settings: Mapping[str, Any]) -> dict[str, bytes]:
    """What a process needs to follow these settings, for its `receive`."""
    packed = {}
    for name, thing in (dict(_defined_here(settings)) | dict(_lent.get())).items():
        if name == DEMONSTRATOR:
            continue
        try:
            packed[name] = cloudpickle.dumps(thing)
        except Exception as error:
            raise Refusal(
                f"{name} cannot be sent to another process: {error}. Let it make what it needs, "
                "and not use an open file, lock or connection from outside. Or use cluster=single."
            ) from error
    return packed | _received


def receive(packed: Mapping[str, bytes]) -> None:
    _received.update(packed)


@functools.cache
def _unpacked(name: str) -> Any:
    return cloudpickle.loads(_received[name])


def _defined_here(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """The classes of `__main__` that settings name, and the registration of their id."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _defined_here(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _defined_here(item)
    elif isinstance(value, str) and key == "id":
        yield from _registration(value)
    elif isinstance(value, str) and (own := _in_main(value)):
        yield value, own


def _registration(id: str) -> Iterator[tuple[str, Any]]:
    from gymnasium import registry

    if spec := registry.get(id.removeprefix("__main__:")):
        yield id, _portable(spec)
    for kind in ("parallel", "aec"):
        known = getattr(sys.modules.get("pettingzoo"), f"{kind}_registry", {})
        if spec := known.get(id.removeprefix("__main__:")):
            yield f"{kind}:{id}", _portable(spec)


def _portable(spec: Any) -> Any:
    return replace(spec, entry_point=_in_main(str(spec.entry_point)) or spec.entry_point)


def _in_main(name: str) -> Any:
    module, _, attribute = name.replace(":", ".").rpartition(".")
    return getattr(sys.modules[module], attribute, None) if module == "__main__" else None
