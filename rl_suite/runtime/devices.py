"""Which device a trainer's numerics run on."""

import contextlib

import tensorflow as tf

from rl_suite.errors import RunError


def choose_device(setting: str, turn: int, accelerator: str = "GPU") -> str:
    """The device of trainer number `turn`. Trainers take the visible accelerators in turn.

    Call it before the first operation: the process then opens one card, and only as much of its
    memory as it needs.
    """
    physical = tf.config.list_physical_devices(accelerator)
    if setting == "gpu" and not physical:
        raise RunError("device=gpu, but TensorFlow sees no GPU. Use device=auto or device=cpu.")
    if not physical:
        return "/device:CPU:0"
    # Refused once TensorFlow has run, as it may have in a notebook: what is visible then stays.
    with contextlib.suppress(RuntimeError):
        if setting == "cpu":
            tf.config.set_visible_devices([], "GPU")
        else:
            card = physical[turn % len(physical)]
            tf.config.set_visible_devices(card, accelerator)
            if card.device_type == "GPU" and not tf.config.get_logical_device_configuration(card):
                tf.config.experimental.set_memory_growth(card, True)
    logical = tf.config.list_logical_devices(accelerator)
    if setting == "cpu" or not logical:
        return "/device:CPU:0"
    return logical[turn // len(physical) % len(logical)].name
