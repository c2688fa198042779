"""The value network's forward pass, for one position at a time.

A score is what the network's last tanh is applied to, for the player to move. With the game's
cells as inputs, the first layer's sums are updated from the position before, for each player's
view. `networks.board` is the same function in TensorFlow.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numba import types

from rl_suite.games.base import TURN, Game
from rl_suite.games.kernels import kernel
from rl_suite.schemas.networks import BoardSettings

MAX_PLY = 64
MAX_SCORE = 500.0


class Network(NamedTuple):
    inputs: np.ndarray
    material: np.ndarray
    first: np.ndarray
    """[inputs + 1, units]: the first layer's kernel, and its bias as the last row."""
    rest: np.ndarray
    """The other layers, flat, in the same form."""
    widths: np.ndarray
    """Of the input of each of those."""
    reads_summary: bool
    uses_tanh: bool
    sums: np.ndarray
    """[ply, view, units + 1]: the first layer's output, and then the material."""
    room: np.ndarray


NETWORK = types.NamedTuple(
    [
        *(types.int32[:, :, ::1], types.float32[:, ::1]),
        *(types.float32[:, ::1], types.float32[::1], types.int64[::1]),
        *(types.boolean, types.boolean, types.float32[:, :, ::1], types.float32[:, ::1]),
    ],
    Network,
)


def make_network(game: Game, settings: BoardSettings | None) -> Network:
    """A network whose weights are all 0, and so counts material alone."""
    hidden = settings.hidden if settings else [1]
    summary = bool(settings and settings.inputs == "summary")
    inputs = game.summary_size if summary else int(game.inputs.max()) + 1
    widths = [hidden[0] * (1 if summary else 2), *hidden[1:]]
    rest = sum((a + 1) * b for a, b in itertools.pairwise([*widths, 1]))
    return Network(
        inputs=game.inputs,
        material=game.material * np.float32(settings.material if settings else 1),
        first=np.zeros((inputs + 1, hidden[0]), np.float32),
        rest=np.zeros(rest, np.float32),
        widths=np.array(widths, np.int64),
        reads_summary=summary,
        uses_tanh=bool(settings and settings.activation == "tanh"),
        sums=np.zeros((MAX_PLY + 1, 2, hidden[0] + 1), np.float32),
        room=np.zeros((2, max(inputs, *widths)), np.float32),
    )


def load_weights(network: Network, flat: np.ndarray) -> None:
    if flat.size != (needed := network.first.size + network.rest.size):
        raise ValueError(f"Got {flat.size:,} weights for a network of {needed:,}.")
    network.first[:] = flat[: network.first.size].reshape(network.first.shape)
    network.rest[:] = flat[network.first.size :]


@kernel()
def copy(out: np.ndarray, source: np.ndarray) -> None:
    for index in range(len(source)):
        out[index] = source[index]


@kernel()
def _add(out: np.ndarray, row: np.ndarray, times: float) -> None:
    for index in range(len(row)):
        out[index] += np.float32(times) * row[index]


@kernel()
def _account(net: Network, ply: int, cell: int, content: int, sign: float) -> None:
    net.sums[ply, 0, -1] += np.float32(sign) * net.material[cell, content]
    if not net.reads_summary and net.inputs[0, cell, content] >= 0:
        for view in range(2):
            _add(net.sums[ply, view], net.first[net.inputs[view, cell, content]], sign)


@kernel()
def enter_root(net: Network, position: np.ndarray) -> None:
    for view in range(2):
        copy(net.sums[0, view], net.first[-1])
    net.sums[0, 0, -1] = 0
    for cell in range(len(net.material)):
        _account(net, np.int64(0), cell, position[cell], 1.0)


@kernel()
def enter(net: Network, ply: int, before: np.ndarray, position: np.ndarray) -> None:
    """Derives the sums at `ply` from those of the position before it."""
    for view in range(2):
        copy(net.sums[ply, view], net.sums[ply - 1, view])
    for cell in range(len(net.material)):
        if before[cell] != position[cell]:
            _account(net, ply, cell, before[cell], -1.0)
            _account(net, ply, cell, position[cell], 1.0)


@kernel()
def _activate(net: Network, out: np.ndarray, sums: np.ndarray) -> None:
    if net.uses_tanh:
        for index in range(len(sums)):
            out[index] = np.tanh(sums[index])
    else:
        for index in range(len(sums)):
            out[index] = max(sums[index], np.float32(0))


@kernel()
def _dense(net: Network, weights: np.ndarray, inputs: np.ndarray, out: np.ndarray) -> None:
    units = len(out)
    copy(out, weights[len(inputs) * units :][:units])
    for index in range(len(inputs)):
        if inputs[index]:
            _add(out, weights[index * units :][:units], inputs[index])
    _activate(net, out, out)


@kernel()
def evaluate(summarize: Any, net: Network, ply: int, position: np.ndarray) -> float:
    """The score of the position that was last entered at `ply`."""
    turn, units = position[TURN], net.first.shape[1]
    sign = np.float32(1 - 2 * turn)
    layer, spare = net.room[0], net.room[1]
    if net.reads_summary:
        summarize(position, spare)
        copy(layer, net.first[-1])
        for index in range(len(net.first) - 1):
            _add(layer, net.first[index], spare[index])
        _activate(net, layer, layer[:units])
    else:
        _activate(net, layer, net.sums[ply, turn, :units])
        _activate(net, layer[units:], net.sums[ply, 1 - turn, :units])

    weights = net.rest
    for index in range(len(net.widths) - 1):
        width, following = net.widths[index], net.widths[index + 1]
        _dense(net, weights, layer[:width], spare[:following])
        layer, spare, weights = spare, layer, weights[(width + 1) * following :]
    score = weights[-1]
    for index in range(len(weights) - 1):
        score += weights[index] * layer[index]

    score = (sign * score if net.reads_summary else score) + sign * net.sums[ply, 0, -1]
    return min(max(float(score), -MAX_SCORE), MAX_SCORE)
