"""The guard against silent broadcasting."""

from typing import Any


def require_same_shape(**arrays: Any) -> None:
    """Values [T, 1] against returns [T] would broadcast to [T, T] and still train, badly."""
    shapes = {name: tuple(array.shape) for name, array in arrays.items()}
    if len(set(shapes.values())) > 1:
        raise ValueError(f"These need one shape, but have {shapes}.")
