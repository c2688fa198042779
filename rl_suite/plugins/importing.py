"""Turns the dotted names in a config into classes."""

import importlib
import sys
from contextlib import nullcontext
from typing import TypeVar

from rl_suite.errors import Refusal, suggest
from rl_suite.plugins import handover
from rl_suite.plugins.user_code import attempt

T = TypeVar("T")


def locate(name: str, base: type[T]) -> type[T]:
    """The class `module.Class` or `module:Class`, which must derive from `base`.

    The base is what keeps a config from calling an arbitrary function of an allowed module.
    """
    found = handover.find(name) or _imported(name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise Refusal(f"{name} must be a subclass of {base.__module__}.{base.__name__}.")
    return found


def _imported(name: str) -> object:
    module_name, _, attribute = name.replace(":", ".").rpartition(".")
    is_in_main = module_name == "__main__"
    if "<locals>" in name or (is_in_main and not hasattr(sys.modules[module_name], attribute)):
        raise Refusal(
            f"{name} was defined by the script or notebook that started the run, and a run stores "
            f"no code. Define it again, and call rl_suite from there with classes=[{attribute}]."
        )
    with nullcontext() if module_name in sys.modules else attempt(f"import {name!r}"):
        module = importlib.import_module(module_name)
    if (found := getattr(module, attribute, None)) is None:
        classes = (key for key in dir(module) if key[0].isupper())
        raise Refusal(f"{module_name} has no {attribute!r}. {suggest(attribute, classes)}")
    return found
