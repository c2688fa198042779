"""Fails, with the reason, if the pinned packages have no wheels for the Python that runs this.

Any Python may run it, so it keeps to old syntax.
"""

import platform
import struct
import sys
import sysconfig

OTHER = "Name another with PYTHON=/path/to/python, such as one of `conda create python=3.13`."


def objection():  # noqa: ANN201
    system, machine = platform.system(), platform.machine().lower()
    library, version = platform.libc_ver()
    if not (3, 11) <= tuple(sys.version_info[:2]) <= (3, 13):
        own = ".".join(map(str, sys.version_info[:2]))
        return "rl_suite needs Python 3.11, 3.12 or 3.13, and this is " + own + ". " + OTHER
    if sysconfig.get_config_var("Py_GIL_DISABLED") or struct.calcsize("P") < 8:
        return "TensorFlow has no wheels for a free-threaded or 32-bit Python. " + OTHER
    if system == "Darwin" and machine != "arm64":
        return (
            "TensorFlow has no wheels for Intel macOS. On Apple silicon, name an arm64 Python with "
            "PYTHON=/path/to/python. On an Intel Mac, use a Linux container."
        )
    if system == "Linux" and machine not in ("x86_64", "aarch64"):
        return "TensorFlow has no wheels for Linux on " + machine + "."
    if system == "Linux" and (library != "glibc" or list(map(int, version.split("."))) < [2, 28]):
        own = library + " " + version if library else "another C library"
        return "The wheels need glibc 2.28 or newer, and this Linux has " + own + "."
    return None


sys.exit(objection())
