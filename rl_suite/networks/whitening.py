"""Whitens gradients along each axis of each kernel, as Shampoo does (Gupta et al. 2018).

A layer's inputs are correlated, so its gradient points mostly in a few directions, and Adam, which
scales each weight alone, learns the others slowly. For each axis of a kernel's gradient G this
keeps the running mean C of G G^T over the other axes, and multiplies G by

    (C / its mean eigenvalue + DAMPING I) ^ -power

Departures from the paper: the result has the length of G, and goes on to the usual optimiser. Each
process that computes gradients keeps its own C.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from rl_suite.networks.flat import FlatWeights
from rl_suite.specs import Arrays, nested, part_of

LONGEST_AXIS = 300
"""A longer one is left as it is, since its cost would rival the gradient's."""

DAMPING, DECAY = 0.03, 0.99

OBSERVE_PERIOD, REFRESH_PERIOD = 2, 20
"""Once C has settled, every so many gradients add to it, and its powers are worked out anew."""


class Whitener:
    """Has a `Whitening` for each of an agent's networks. Without a power it changes nothing."""

    def __init__(self, networks: Mapping[str, FlatWeights], power: float | None) -> None:
        self._whitenings = {
            name: Whitening([variable.shape for variable in weights.variables], power)
            for name, weights in networks.items()
            if power
        }

    def __call__(self, gradients: Arrays) -> Arrays:
        names = gradients.keys() & self._whitenings.keys()
        return gradients | {name: self._whitenings[name](gradients[name]) for name in names}

    def state(self) -> Arrays:
        own = {f"whitening.{name}": each.state() for name, each in self._whitenings.items()}
        return nested(**own)

    def load(self, state: Arrays) -> None:
        for name, each in self._whitenings.items():
            each.load(part_of(state, f"whitening.{name}"))


class Whitening:
    """Of one network's flat gradients. `shapes` are its variables', in their order."""

    def __init__(self, shapes: Sequence[Sequence[int]], power: float) -> None:
        self._kernels: dict[str, _Kernel] = {}
        self._power, self._count = power, 0
        start = channels = 0
        for index, shape in enumerate(shapes):
            if len(shape) > 1:
                self._kernels[str(index)] = _Kernel(start, axes_of(shape, channels))
            channels = shape[-1] if len(shape) > 2 else channels
            start += math.prod(shape)

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        """One that is not finite comes back as it is, and leaves no trace."""
        with np.errstate(all="ignore"):
            if not np.isfinite(np.vdot(gradient, gradient)):
                return gradient
        self._count += 1
        is_early = self._count < REFRESH_PERIOD
        result = gradient.copy()
        for kernel in self._kernels.values():
            part = result[kernel.span]
            if not (length := np.linalg.norm(part)):
                continue
            part /= length
            if is_early or self._count % OBSERVE_PERIOD == 0:
                kernel.observe(part)
            if self._count % REFRESH_PERIOD == 0 or (is_early and self._count.bit_count() == 1):
                kernel.refresh(self._power)
            whitened = kernel.transform(part)
            part[:] = whitened * (length / np.linalg.norm(whitened))
        return result

    def state(self) -> Arrays:
        return {"count": np.array(self._count)} | {
            f"{name}.{axis}": matrices.copy()
            for name, kernel in self._kernels.items()
            for axis, matrices in kernel.matrices.items()
        }

    def load(self, state: Arrays) -> None:
        self._count = int(state["count"])
        for name, kernel in self._kernels.items():
            for axis, matrices in kernel.matrices.items():
                matrices[:] = state[f"{name}.{axis}"]


def axes_of(shape: Sequence[int], channels: int) -> tuple[int, ...]:
    """A kernel as [inputs, outputs] or, if it has many inputs, as [places, channels, outputs].

    Args:
        channels: of the last convolution, whose flattened output a dense layer may read.
    """
    inputs, channels = math.prod(shape[:-1]), shape[-2] if len(shape) > 2 else channels
    if inputs > LONGEST_AXIS and channels and inputs % channels == 0:
        return inputs // channels, channels, shape[-1]
    return inputs, shape[-1]


class _Kernel:
    def __init__(self, start: int, axes: tuple[int, ...]) -> None:
        self.span, self._axes = slice(start, start + math.prod(axes)), axes
        self.matrices = {
            axis: np.array([np.zeros((size, size)), np.eye(size)], np.float32)
            for axis, size in enumerate(axes)
            if 1 < size <= LONGEST_AXIS
        }
        """Each axis's C, and the power of it that is in use."""

    def observe(self, gradient: np.ndarray) -> None:
        for axis, (moment, _) in self.matrices.items():
            rows = np.moveaxis(gradient.reshape(self._axes), axis, 0).reshape(len(moment), -1)
            moment *= DECAY
            moment += rows @ rows.T

    def refresh(self, power: float) -> None:
        for moment, factor in self.matrices.values():
            if moment.any():
                values, vectors = np.linalg.eigh(moment)
                factor[:] = (vectors * (values / values.mean() + DAMPING) ** -power) @ vectors.T

    def transform(self, gradient: np.ndarray) -> np.ndarray:
        for axis, size in enumerate(self._axes):  # each turn moves the first axis to the end
            gradient = gradient.reshape(size, -1).T
            if axis in self.matrices:
                gradient = gradient @ self.matrices[axis][1]
        return gradient.reshape(-1)
