"""Which device a trainer's numerics run on."""

import contextlib
import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import tensorflow as tf
from tensorflow.python.framework import config

from rl_suite.errors import RunError
from rl_suite.runtime.host.gpus import are_hidden, no_gpu_error, why_unseen
from rl_suite.runtime.job import Job, Task

log = logging.getLogger(__name__)

CPU = "/device:CPU:0"


def deal_turns(trainers: list[Task], job_turn: int) -> dict[Task, int]:
    """Each trainer's turn, going on from the jobs before this one as if they were of its size."""
    if not trainers:
        return {}
    first = job_turn * len(trainers)
    # Each round starts a card later, or the learners of all jobs could meet on one.
    first += first // math.lcm(len(trainers), len(tf.config.list_physical_devices("GPU")) or 1)
    return {task: turn for turn, task in enumerate(trainers, first)}


def choose_device(setting: str, turn: int, accelerator: str = "GPU") -> str:
    """The device of trainer number `turn`. Trainers take the visible accelerators in turn.

    Call it before the first operation: the process then opens one card, and only as much of its
    memory as it needs.
    """
    physical = tf.config.list_physical_devices(accelerator)
    if setting == "gpu" and not physical:
        raise RunError(no_gpu_error())
    if not physical:
        return CPU
    # Refused once TensorFlow has run, as it may have in a notebook: what is visible then stays.
    with contextlib.suppress(RuntimeError):
        if setting == "cpu":
            tf.config.set_visible_devices([], "GPU")
        else:
            card = physical[turn % len(physical)]
            tf.config.set_visible_devices(card, accelerator)
            spare_gpu_memory()
    logical = tf.config.list_logical_devices(accelerator)
    if setting == "cpu" or not logical:
        return CPU
    return logical[turn // len(physical) % len(logical)].name


@contextlib.contextmanager
def deterministic_on(device: str) -> Iterator[None]:
    """Computes there, with only those kernels of a GPU that give the same bits every time."""
    with tf.device(device), contextlib.ExitStack() as stack:
        if device != CPU and not config.is_op_determinism_enabled():
            config.enable_op_determinism()
            stack.callback(config.disable_op_determinism)  # the process may be a notebook's
        yield


def spare_gpu_memory() -> None:
    """By default TensorFlow's first operation takes nearly all the memory of every card."""
    with contextlib.suppress(RuntimeError):  # it has run already, as the caller chose
        for card in tf.config.list_physical_devices("GPU"):
            if card.device_type == "GPU" and not tf.config.get_logical_device_configuration(card):
                tf.config.experimental.set_memory_growth(card, True)


def announce_devices(job: Job, turns: Mapping[Task, int], own: str) -> None:
    """Says in one line where this host's trainers compute, and warns of a card that goes unused.

    Args:
        turns: of those that may use a GPU.
        own: the device that `choose_device` gave the caller, who is one of them.
    """
    cards = len(tf.config.list_physical_devices("GPU"))
    placed: dict[str, list[Task]] = defaultdict(list)
    for task in {**dict.fromkeys(job.local_trainers), **turns}:
        is_on_cpu = own == CPU or task not in turns
        placed["the CPU" if is_on_cpu else f"GPU {turns[task] % cards}"].append(task)
    where = f" of {job.here}" if len(job.nodes) > 1 else ""
    shares = (f"{_briefly(tasks)} on {device}" for device, tasks in placed.items())
    log.info("Devices%s: %s.", where, "; ".join(shares))
    if turns and own == CPU and job.config.device == "auto" and not are_hidden():
        settled = "TensorFlow has already run without it in this process. Start a new one."
        if reason := settled if cards else why_unseen():
            log.warning("A GPU goes unused. %s (device=cpu silences this.)", reason)


def _briefly(tasks: list[Task]) -> str:
    """Such as `learner 0 and worker 1, 3, ..., 31`."""
    parts = []
    for role, own in itertools.groupby(tasks, lambda task: task.role):
        numbers = [task.number for task in own]
        words = list(map(str, numbers))
        if len(numbers) > 4 and len({b - a for a, b in itertools.pairwise(numbers)}) == 1:
            words[2:-1] = ["..."]
        parts.append(f"{role} {', '.join(words)}")
    return " and ".join(parts)
