"""Puts one dictionary of arrays inside another, and takes it out again."""

from collections.abc import Mapping

import numpy as np


def nested(**parts: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each part's arrays under `PART/KEY`."""
    return {f"{name}/{key}": array for name, part in parts.items() for key, array in part.items()}


def part_of(whole: Mapping[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    """The inverse of `nested`. Empty if there is no such part."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): a for key, a in whole.items() if key.startswith(prefix)}
