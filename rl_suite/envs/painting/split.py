"""Which targets are held out. A picture's own pixels decide, so its copies go with it."""

import hashlib
from collections.abc import Iterator

import numpy as np

from rl_suite.errors import Refusal
from rl_suite.schemas.painting import PaintingSettings


def split_hash(picture: np.ndarray) -> float:
    """A number from 0 to 1. The picture is held out if it is below `env.held_out_share`."""
    return int.from_bytes(hashlib.sha256(picture.tobytes()).digest()[:4]) / 2**32


def shuffled_side(
    is_held_out: np.ndarray, what: str, settings: PaintingSettings, rng: np.random.Generator
) -> Iterator[int]:
    """The indices on the settings' side of the split: each once, then again in a new order."""
    indices = np.flatnonzero(is_held_out == settings.held_out)
    if not len(indices):
        raise empty_side(f"{what} ({len(is_held_out):,} in all)", settings)
    while True:
        yield from rng.permutation(indices)


def empty_side(what: str, settings: PaintingSettings) -> Refusal:
    share = f"env.held_out_share={settings.held_out_share:g}"
    if settings.held_out:
        return Refusal(
            f"With {share}, none of {what} is held out for evaluation. Raise the share, or "
            "evaluate on the training targets with eval.env.held_out=false."
        )
    return Refusal(
        f"With {share}, none of {what} is left for training. Lower the share, or hold nothing "
        "out with env.held_out_share=0 eval.env.held_out=false."
    )
