"""Imports TensorFlow quietly and tuned. Several of its settings are read only at import."""

import contextlib
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from typing import Any

from rl_suite.plugins.quiet_import import silence_tensorflow
from rl_suite.runtime.host.subprocesses import chosen_here

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_KERAS_EXTRAS = ("scipy.signal", "sklearn", "matplotlib", "IPython")
"""Keras imports these if it can, for audio, plots and the like. They take a third of its time."""


def import_tensorflow(convolutions: bool, alone: bool = False) -> None:
    """Does nothing if it is imported already.

    Args:
        convolutions: whether there are any, or other work that oneDNN does faster.
        alone: whether this is no caller's process.
    """
    if "tensorflow" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # oneDNN halves the time of convolutions' gradients, and slows small dense layers down.
    if _ONEDNN not in os.environ:
        os.environ[_ONEDNN] = "1" if convolutions else "0"
        chosen_here.add(_ONEDNN)
    _keep_freed_memory()
    silence_tensorflow()
    with _never_collected(), _hidden(_KERAS_EXTRAS * alone):
        import keras  # noqa: F401
        import tensorflow  # noqa: F401


def limit_threads(count: int, operations: int = 1, spins: bool = True) -> None:
    """Sizes TensorFlow's pools, unless this process has run an operation and so fixed them.

    Args:
        count: the threads of one operation.
        operations: how many run side by side.
        spins: whether an idle thread keeps its core for a while, in case more work comes.
    """
    import tensorflow as tf
    from tensorflow.core.protobuf.config_pb2 import ConfigProto
    from tensorflow.python.eager import context

    with contextlib.suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(count)
        tf.config.threading.set_inter_op_parallelism_threads(operations)
        if not spins:
            context.context()._config = ConfigProto(experimental={"disable_thread_spinning": True})


def return_freed_memory() -> None:
    """For once a process has started. TensorFlow's first operations leave about 30 MB behind."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _keep_freed_memory() -> None:
    """By default glibc maps each large tensor afresh, and every update faults its pages in."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)


@contextlib.contextmanager
def _hidden(modules: tuple[str, ...]) -> Iterator[None]:
    """They cannot be imported during the block, and can again after it."""
    absent: dict[str, Any] = dict.fromkeys(name for name in modules if name not in sys.modules)
    sys.modules.update(absent)
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


@contextlib.contextmanager
def _never_collected() -> Iterator[None]:
    """Walking TensorFlow's modules for garbage would add a third to importing them and exiting."""
    was_enabled = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
