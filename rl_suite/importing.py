"""Turns the dotted names in a config into classes."""

import importlib
from typing import TypeVar

from rl_suite.errors import Refusal, suggest

T = TypeVar("T")


def locate(name: str, base: type[T]) -> type[T]:
    """The class `module.Class` or `module:Class`, which must derive from `base`.

    The base is what keeps a config from calling an arbitrary function of an allowed module.
    """
    module_name, _, attribute = name.replace(":", ".").rpartition(".")
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise Refusal(f"Cannot import {name!r}: {type(error).__name__}: {error}") from error
    found = getattr(module, attribute, None)
    if found is None:
        classes = (key for key in dir(module) if key[0].isupper())
        raise Refusal(f"{module_name} has no {attribute!r}. {suggest(attribute, classes)}")
    if not (isinstance(found, type) and issubclass(found, base)):
        raise Refusal(f"{name} must be a subclass of {base.__module__}.{base.__name__}.")
    return found
