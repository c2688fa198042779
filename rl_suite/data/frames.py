"""Stores each frame of a stack once, though several observations show it."""

import numpy as np

from rl_suite.specs import Arrays

ROOM = 1.25
"""Of frames for each step, at first. Memory that is never written to costs nothing."""

BLOCKS = 64
"""Slots are found this share of the capacity at a time, which bounds how many lie idle."""

PIECES = 16


class Frames:
    """Turns images of [H, W, C] into the numbers of C slots, which hold a channel each.

    An image shares slots with its environment's last one where its first channels are that
    one's last. Pixels are compared, so any stack works, and what comes back is always exact.
    A slot is free once the newest step that used it has left the replay.
    """

    def __init__(self, capacity: int, example: np.ndarray) -> None:
        self._unshared = capacity * example.shape[-1]
        self._block = max(capacity // BLOCKS, example.shape[-1])
        self._pixels = np.empty((int(capacity * ROOM), *example.shape[1:3]), example.dtype)
        self._last_use = np.empty(0, int)
        """For each slot that has been opened, the key of a step."""
        self._free: list[int] = []
        self._latest: dict[int, np.ndarray] = {}

    def keep(
        self, before: np.ndarray, after: np.ndarray, envs: np.ndarray, key: int, oldest: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The slots of steps' observations and next observations.

        Args:
            key: of the last of these steps.
            oldest: the key of the oldest step that the replay holds.
        """
        slots = np.empty((2, len(envs), before.shape[-1]), np.int32)
        stacks = [_channels_first(images) for images in (before, after)]
        for row, env in enumerate(envs.tolist()):
            last = self._latest.get(env)
            if last is not None and self._last_use[last].min() < oldest:
                last = None
            for own, stack in zip(slots, stacks, strict=True):
                last = own[row] = self._slots(stack[row], last, key, oldest)
            self._latest[env] = slots[1, row].copy()
        return slots[0], slots[1]

    def images(self, slots: np.ndarray) -> np.ndarray:
        images = np.empty((*slots.shape[:-1], *self._pixels.shape[1:], slots.shape[-1]), np.uint8)
        for channel in range(slots.shape[-1]):  # several times faster than a transposed copy
            images[..., channel] = self._pixels[slots[..., channel]]
        return images

    def state(self) -> Arrays:
        """In pieces and with no copy, so that neither saving nor loading doubles the memory."""
        pieces = np.array_split(self._pixels[: len(self._last_use)], PIECES)
        return {f"{index:02}": piece for index, piece in enumerate(pieces)}

    def load(self, piece: np.ndarray) -> None:
        """Each piece in turn. Its slots are free until `hold` claims them."""
        opened = len(self._last_use)
        self._open(len(piece))
        self._pixels[opened : opened + len(piece)] = piece

    def hold(self, before: np.ndarray, after: np.ndarray, envs: np.ndarray, key: int) -> None:
        """`keep`, for slots that a saved replay names."""
        self._last_use[before] = self._last_use[after] = key
        self._latest |= zip(envs.tolist(), after, strict=True)

    def _slots(
        self, stack: np.ndarray, last: np.ndarray | None, key: int, oldest: int
    ) -> np.ndarray:
        slots = np.empty(len(stack), int)
        shared = 0
        if last is not None:
            known = self._pixels[last]
            overlaps = range(len(stack), 0, -1)
            shared = next((n for n in overlaps if known[-n:].tobytes() == stack[:n].tobytes()), 0)
            slots[:shared] = last[len(stack) - shared :]
            self._last_use[slots[:shared]] = key
        for index in range(shared, len(stack)):
            if not self._free:
                self._find_free(oldest)
            slot = slots[index] = self._free.pop()
            self._pixels[slot], self._last_use[slot] = stack[index], key
        return slots

    def _find_free(self, oldest: int) -> None:
        if np.count_nonzero(self._last_use < oldest) < self._block:
            self._open(self._block)
        self._free = np.flatnonzero(self._last_use < oldest)[::-1].tolist()

    def _open(self, count: int) -> None:
        opened = len(self._last_use)
        if opened + count > len(self._pixels):
            held = self._pixels[:opened]
            size = int(max(opened + count, self._unshared) * ROOM)  # so that it seldom grows twice
            self._pixels = np.empty((size, *held.shape[1:]), held.dtype)
            self._pixels[:opened] = held
        self._pixels[opened : opened + count] = 0  # or a checkpoint would hold stray memory
        self._last_use = np.append(self._last_use, np.full(count, -1))


def _channels_first(images: np.ndarray) -> np.ndarray:
    return np.stack([images[..., channel] for channel in range(images.shape[-1])], axis=1)
