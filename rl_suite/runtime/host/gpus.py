"""This host's NVIDIA cards, as seen without TensorFlow: whose turn it is, and what is amiss."""

import contextlib
import hashlib
import importlib.metadata
import os
import platform
import shlex
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PCI_DEVICES = Path("/sys/bus/pci/devices")
MOST_JOBS = 1024

_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
_LIBRARIES = ("cuda-runtime", "cublas", "cudnn", "cufft", "cusolver", "cusparse")


@contextlib.contextmanager
def job_turn(setting: str) -> Iterator[int]:
    """The lowest number that no other job with the same visible cards holds on this host.

    It is held as the name of a socket that never listens, which even a kill gives back.
    """
    if setting == "cpu" or sys.platform != "linux":
        yield 0
        return
    cards = hashlib.sha256(os.environb.get(b"CUDA_VISIBLE_DEVICES", b"all")).hexdigest()[:16]
    with socket.socket(socket.AF_UNIX) as claim:
        yield next((n for n in range(MOST_JOBS) if _takes(claim, f"\0rl_suite-{cards}-{n}")), 0)


def are_hidden() -> bool:
    """Whether the user, or a scheduler, has said that this process is to see no card."""
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")


def why_unseen() -> str | None:
    """Why TensorFlow sees no GPU, and the fix. None if this host has no card."""
    names, complaint = _ask_driver()
    if not names and not _is_plugged_in():
        return None
    card = f"This host has {names[0] if names else 'an NVIDIA card'}"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if are_hidden():
        return f"{card}, but CUDA_VISIBLE_DEVICES={visible} hides it. Unset that."
    if not names:
        return (
            f"{card}, but no driver offers it ({complaint}). Install NVIDIA's driver, or ask for "
            "the card: with --gres=gpu:1 under SLURM, or with --gpus in a container."
        )
    if sys.platform != "linux" or platform.machine() != "x86_64":
        return f"{card}, but TensorFlow's wheels use CUDA only on x86-64 Linux, which WSL2 is too."
    if not _has_libraries():
        install = shlex.join([sys.executable, "-m", "pip", "install", "rl-suite[gpu]"])
        return f"{card}, but the CUDA libraries are not installed. Run `{install}`."
    also = f", and check CUDA_VISIBLE_DEVICES={visible}" if visible else ""
    return (
        f"{card} and the CUDA libraries, but TensorFlow cannot load them. Update the driver to one "
        f"for CUDA 12, and take any other CUDA out of LD_LIBRARY_PATH{also}."
    )


def no_gpu_error() -> str:
    reason = why_unseen() or "This host has no NVIDIA card."
    return f"device=gpu, but TensorFlow sees no GPU. {reason} Or use device=auto or device=cpu."


def _takes(claim: socket.socket, name: str) -> bool:
    try:
        claim.bind(name)
    except OSError:
        return False
    return True


def _ask_driver() -> tuple[list[str], str]:
    """The names of the cards that this process may use, or else what went wrong."""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        is_missing = isinstance(error, FileNotFoundError)
        return [], "there is no nvidia-smi" if is_missing else "nvidia-smi does not answer"
    if done.returncode == 0 and done.stdout.strip():
        return done.stdout.strip().splitlines(), ""
    words = (done.stdout + done.stderr).strip().partition("\n")[0].rstrip(".")
    return [], f"nvidia-smi says: {words or 'nothing'}"


def _is_plugged_in() -> bool:
    for device in PCI_DEVICES.glob("*"):
        with contextlib.suppress(OSError):
            vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
            if vendor.startswith(_NVIDIA) and kind.startswith(_DISPLAY_CLASS):
                return True
    return False


def _has_libraries() -> bool:
    try:
        return all(importlib.metadata.version(f"nvidia-{name}-cu12") for name in _LIBRARIES)
    except importlib.metadata.PackageNotFoundError:
        return False
