"""Distributed reinforcement learning on TensorFlow, configured with Hydra."""

import importlib
from typing import TYPE_CHECKING, Any

from rl_suite.plugins.quiet_import import silence_tensorflow

if TYPE_CHECKING:
    from rl_suite.api import evaluate, export, load_policy, read_metrics, train
    from rl_suite.deploy.policy import Policy
    from rl_suite.errors import Refusal, RunError
    from rl_suite.runs.directory import Run

__all__ = [
    "Policy",
    "Refusal",
    "Run",
    "RunError",
    "evaluate",
    "export",
    "load_policy",
    "read_metrics",
    "train",
]


def __getattr__(name: str) -> Any:
    """Imported when first used, so that no command or process waits for what it does not need."""
    if name not in __all__:
        raise AttributeError(f"module 'rl_suite' has no attribute {name!r}")
    silence_tensorflow()
    if name == "train":  # its helpers' imports go on beside this process's
        importlib.import_module("rl_suite.runtime.host.helpers").prepare()
    return getattr(importlib.import_module("rl_suite.api"), name)


def __dir__() -> list[str]:
    return __all__
