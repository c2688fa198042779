"""Calls a function in a process of its own: a user's code may hang, crash or start TensorFlow."""

import math
import os
import pickle
import signal
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any, TypeVar

from rl_suite.errors import Refusal, RunError
from rl_suite.plugins import handover
from rl_suite.runtime.host.helpers import NOTHING, Helper, Preparation
from rl_suite.runtime.host.signals import signal_when_orphaned

T = TypeVar("T")


def call_apart(
    function: Callable[..., T],
    values: dict[str, Any],
    *more: Any,
    seconds: float = math.inf,
    preparation: Preparation = NOTHING,
) -> T:
    """`function(values, *more)`, where `values` are settings that may name the caller's objects.

    Raises a `Refusal` if it does, and a `RunError` for any other failure.
    """
    call = handover.pack(values), pickle.dumps((function, values, more))
    with open(os.devnull, "r+b") as nothing, TemporaryFile() as errors, TemporaryFile() as answer:
        descriptors = [file.fileno() for file in (nothing, nothing, errors, answer)]
        helper = Helper(preparation, f"{__name__}:_answer", *call, descriptors=descriptors)
        try:
            if helper.wait(seconds) is None:
                raise RunError(f"It took more than {seconds} s.")
        finally:
            helper.kill()
        answer.seek(0)
        errors.seek(0)
        if not (found := answer.read()):
            raise RunError(errors.read().decode(errors="replace").strip())
    if isinstance(result := pickle.loads(found), Refusal):
        raise result
    return result


def _answer(descriptor: int, packed: dict[str, bytes], call: bytes) -> None:
    signal_when_orphaned(signal.SIGKILL)
    handover.receive(packed)
    function, values, more = pickle.loads(call)
    try:
        found = function(values, *more)
    except Refusal as refusal:
        found = refusal
    with open(descriptor, "wb") as answer:
        pickle.dump(found, answer)
