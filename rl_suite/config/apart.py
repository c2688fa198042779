"""Calls a function in a process of its own: a user's code may hang, crash or start TensorFlow."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from rl_suite.errors import Refusal, RunError
from rl_suite.plugins import handover

T = TypeVar("T")


def call_apart(
    function: Callable[..., T], values: dict[str, Any], *more: Any, seconds: float | None = None
) -> T:
    """`function(values, *more)`, where `values` are settings that may name the caller's objects.

    Raises a `Refusal` if it does, and a `RunError` for any other failure.
    """
    with TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__, answer],
                input=pickle.dumps((handover.pack(values), function, values, more)),
                capture_output=True,
                timeout=seconds,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            )
        except subprocess.TimeoutExpired as error:
            raise RunError(str(error)) from None
        if not answer.exists():
            raise RunError(done.stderr.decode(errors="replace").strip())
        result = pickle.loads(answer.read_bytes())
    if isinstance(result, Refusal):
        raise result
    return result


if __name__ == "__main__":
    packed, called, settings, others = pickle.load(sys.stdin.buffer)
    handover.receive(packed)
    try:
        found = called(settings, *others)
    except Refusal as refusal:
        found = refusal
    Path(sys.argv[1]).write_bytes(pickle.dumps(found))
