"""`python -m rl_suite doctor`: what this machine can run, and how to get the rest."""

import argparse
import functools
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable

from rl_suite.errors import Refusal
from rl_suite.runtime.access.protection import require_protection
from rl_suite.runtime.host.gpus import why_unseen
from rl_suite.runtime.host.resources import usable_cores, usable_memory

ENOUGH_MEMORY = 3e9

GPU_TRIAL = """
tf.config.set_soft_device_placement(False)
for card in tf.config.list_physical_devices("GPU"):
    tf.config.experimental.set_memory_growth(card, True)
for device in tf.config.list_logical_devices("GPU"):
    with tf.device(device.name):
        planes = tf.nn.conv2d(tf.ones([2, 8, 8, 4]), tf.ones([3, 3, 4, 4]), 1, "SAME")
        tf.matmul(planes, planes, transpose_b=True).numpy()
"""
"""A card can be listed and still fail, as when cuDNN is missing or its memory is taken."""

XLA_TRIAL = """
cards = tf.config.list_physical_devices("GPU")
for card in cards:
    tf.config.experimental.set_memory_growth(card, True)
layer = tf.function(lambda x: tf.math.log1p(tf.exp(x @ x)), jit_compile=True, autograph=False)
for device in ["CPU:0", *(f"GPU:{number}" for number in range(len(cards)))]:
    with tf.device(device):
        layer(tf.ones([4, 4])).numpy()
"""
"""On a GPU, XLA also needs CUDA's compiler and libdevice, which no other operation does."""


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(
        prog="python -m rl_suite doctor",
        description="Checks this machine. Only a missing part that every run needs is a failure.",
    ).parse_args(arguments)
    failed = False
    for name, check in CHECKS.items():
        try:
            verdict, words = "ok", check()
        except Exception as error:  # a broken install can raise anything
            is_fatal = name in NEEDED
            failed |= is_fatal
            verdict = "FAILED" if is_fatal else "-"
            words = str(error) if isinstance(error, Refusal) else f"{error!r}. Reinstall it."
        print(f"{verdict:<8}{name:<18}{words}", flush=True)
    print("\nTraining cannot work here." if failed else "\nReady to train. Each - is optional.")
    return int(failed)


def _extra(module: str, name: str) -> None:
    if not importlib.util.find_spec(module):
        raise Refusal(f"{module} is not installed: pip install 'rl-suite[{name}]'.")


def _cores() -> str:
    cores = usable_cores()
    if cores == 1:
        raise Refusal("Only 1 is usable. Ask for more, or use cluster=single.")
    return f"{cores} usable, so the default cluster has {cores} workers"


def _memory() -> str:
    size = f"{usable_memory() / 1e9:.1f} GB"
    if usable_memory() < ENOUGH_MEMORY:
        raise Refusal(f"{size} is little for a cluster. Ask for more, or use cluster=single.")
    return size


def _in_tensorflow(code: str) -> subprocess.CompletedProcess[str]:
    """In another process, since a broken TensorFlow may crash."""
    command = [sys.executable, "-P", "-c", f"import tensorflow as tf\n{code}"]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    """TensorFlow ends its errors with indented lines that name only the operation."""
    lines = [line for line in done.stderr.splitlines() if line[:1].strip()]
    return lines[-1] if lines else f"status {done.returncode}"


@functools.cache
def _tensorflow() -> list[str]:
    """Its version and its count of GPUs."""
    done = _in_tensorflow("print(tf.__version__, len(tf.config.list_physical_devices('GPU')))")
    if done.returncode:
        raise Refusal(
            f"It cannot be imported ({_cause(done)}): pip install --force-reinstall tensorflow."
        )
    return done.stdout.split()[-2:]


def _gpu() -> str:
    if not (count := int(_tensorflow()[1])):
        raise Refusal(why_unseen() or "This host has no NVIDIA card, so runs use the CPU.")
    if (done := _in_tensorflow(GPU_TRIAL)).returncode:
        raise Refusal(
            f"{count} visible, but a convolution failed there ({_cause(done)}). Check with "
            "nvidia-smi that memory is free, and update the driver and the extra gpu."
        )
    return f"{count} usable"


def _xla() -> str:
    where = "the CPU and each GPU" if int(_tensorflow()[1]) else "the CPU"
    if (done := _in_tensorflow(XLA_TRIAL)).returncode:
        raise Refusal(
            f"It cannot compile for {where} ({_cause(done)}), which DQN, DDPG, TD3 and SAC need. "
            "Reinstall TensorFlow, with the extra gpu if you have one."
        )
    return f"compiles for {where}"


def _other_users() -> str:
    if sys.platform != "linux":
        return "runs here are one process, with no server"
    require_protection()
    return "cannot reach a run's servers"


def _roms() -> str:
    from ale_py.roms import get_all_rom_ids, get_rom_path

    if not get_rom_path("pong"):
        raise Refusal("They ship with ALE: pip install --force-reinstall ale-py.")
    return f"{len(get_all_rom_ids())} games"


def _mujoco() -> str:
    from rl_suite.envs.opengl import mujoco_backend

    _extra("mujoco", "mujoco")
    return f"draws with {mujoco_backend()}"


def _video() -> str:
    _extra("av", "video")
    _extra("pygame", "video")
    return "MP4, GIF and windows"


def _starcraft() -> str:
    from rl_suite.envs.starcraft.installation import find_game

    return f"in {find_game()}"


def _mypaint() -> str:
    from rl_suite.envs.painting.libmypaint import load

    load()
    return "env.brush=mypaint works"


def _slurm() -> str:
    if not shutil.which("sbatch"):
        raise Refusal("There is no sbatch. Sweep from a cluster's login node, or on this host.")
    _extra("submitit", "slurm")
    return f"{shutil.which('sbatch')}, with the launcher installed"


def _wandb() -> str:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    from rl_suite.tracking.wandb_feed import is_logged_in

    if not is_logged_in():
        raise Refusal("Not logged in, so runs log offline. Run `wandb login`.")
    return "a key is stored; it was not tried"


CHECKS: dict[str, Callable[[], str]] = {
    "Cores": _cores,
    "Memory": _memory,
    "TensorFlow": lambda: _tensorflow()[0],
    "GPU": _gpu,
    "XLA": _xla,
    "Other users": _other_users,
    "Atari ROMs": _roms,
    "MuJoCo rendering": _mujoco,
    "Video": _video,
    "StarCraft II": _starcraft,
    "libmypaint": _mypaint,
    "SLURM": _slurm,
    "W&B login": _wandb,
}
NEEDED = ("TensorFlow",)
