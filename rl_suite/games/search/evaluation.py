"""The value network's forward pass, for one position at a time.

A score is what the network's last tanh is applied to, for the player to move. With the game's
cells as inputs, the first layer's sums are updated from the position before, for each player's
view. `networks.board` is the same function in TensorFlow.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numba import types

from rl_suite.data.alignment import aligned_copy
from rl_suite.games.base import TURN, Game
from rl_suite.games.bits import changes, pop
from rl_suite.games.kernels import kernel
from rl_suite.schemas.networks import BoardSettings

MAX_PLY = 64
MAX_SCORE = 500.0


_RELU, _TANH, _SQUARED = range(3)


class Network(NamedTuple):
    inputs: np.ndarray
    """Those of `Views`, with the row of zeros in place of -1."""
    tables: np.ndarray
    """Those of `Views`, and as the last column its anchors."""
    material: np.ndarray
    first: np.ndarray
    """[inputs + 2, units]: the first layer's kernel, its bias, and a row of zeros."""
    rest: np.ndarray
    """The other layers' kernels and biases, flat."""
    widths: np.ndarray
    """Of the input of each of those."""
    reads_summary: bool
    activation: int
    sums: np.ndarray
    """[ply, view, units]: the first layer's output."""
    balances: np.ndarray
    """[ply]: the first player's lead in material."""
    room: np.ndarray
    listed: np.ndarray
    """Room for the cells that changed, or the inputs that are on."""


NETWORK = types.NamedTuple(
    [
        *(types.uint32[:, :, ::1], types.int32[:, ::1], types.float32[:, ::1]),
        *(types.float32[:, ::1], types.float32[::1], types.int64[::1], types.boolean, types.int64),
        *(types.float32[:, :, ::1], types.float32[::1], types.float32[:, ::1]),
        types.uint32[::1],
    ],
    Network,
)


def make_network(game: Game, settings: BoardSettings | None) -> Network:
    """A network whose weights are all 0, and so counts material alone."""
    hidden = settings.hidden if settings else [1]
    summary = bool(settings and settings.inputs == "summary")
    views = game.views(bool(settings and settings.inputs == "relative"))
    inputs = game.summary_size if summary else int(views.inputs.max()) + 1
    widths = [hidden[0] * (1 if summary else 2), *hidden[1:]]
    rest = sum((a + 1) * b for a, b in itertools.pairwise([*widths, 1]))
    return Network(
        inputs=np.where(views.inputs < 0, inputs + 1, views.inputs).astype(np.uint32),
        tables=np.column_stack([views.tables, views.anchors]),
        material=game.material * np.float32(settings.material if settings else 1),
        first=aligned_copy(np.zeros((inputs + 2, hidden[0]), np.float32)),
        rest=np.zeros(rest, np.float32),
        widths=np.array(widths, np.int64),
        reads_summary=summary,
        activation=("relu", "tanh", "squared").index(settings.activation if settings else "relu"),
        sums=aligned_copy(np.zeros((MAX_PLY + 1, 2, hidden[0]), np.float32)),
        balances=np.zeros(MAX_PLY + 1, np.float32),
        room=np.zeros((2, max(inputs, *widths)), np.float32),
        listed=np.zeros(max(len(game.material), inputs, *widths, 2), np.uint32),
    )


def load_weights(network: Network, flat: np.ndarray) -> None:
    first = network.first[:-1]
    if flat.size != (needed := first.size + network.rest.size):
        raise ValueError(f"Got {flat.size:,} weights for a network of {needed:,}.")
    first[:] = flat[: first.size].reshape(first.shape)
    network.rest[:] = flat[first.size :]


@kernel(inline=True)
def copy(out: np.ndarray, source: np.ndarray) -> None:
    for index in range(len(source)):
        out[index] = source[index]


@kernel(inline=True)
def _add(out: np.ndarray, row: np.ndarray, times: float) -> None:
    for index in range(len(row)):
        out[index] += np.float32(times) * row[index]


@kernel(inline=True)
def _table(net: Network, view: int, position: np.ndarray) -> int:
    return net.tables[view, position[net.tables[view, -1]]]


@kernel()
def _sum_afresh(net: Network, ply: int, view: int, position: np.ndarray) -> None:
    sums, inputs = net.sums[ply, view], net.inputs[_table(net, view, position)]
    copy(sums, net.first[-2])
    for cell in range(len(inputs)):
        row = inputs[cell, position[cell]]
        if row < len(net.first) - 1:
            _add(sums, net.first[row], 1.0)


@kernel()
def enter_root(net: Network, position: np.ndarray) -> None:
    for view in range(0 if net.reads_summary else 2):
        _sum_afresh(net, np.int64(0), view, position)
    net.balances[0] = 0
    for cell in range(len(net.material)):
        net.balances[0] += net.material[cell, position[cell]]


@kernel(inline=True)
def enter(net: Network, ply: int, before: np.ndarray, position: np.ndarray) -> None:
    """Derives the sums at `ply` from those of the position before it."""
    net.balances[ply], count, changed = net.balances[ply - 1], 0, net.listed
    for start in range(0, len(net.material), 64):
        cells = changes(before[start:-2], position[start:-2])
        while cells:
            cell, cells = pop(cells)
            cell = changed[count] = start + cell
            net.balances[ply] += (
                net.material[cell, position[cell]] - net.material[cell, before[cell]]
            )
            count += 1
    for spare in range(count, 2):  # a cell that is as it was adds nothing
        changed[spare] = spare and not changed[0]

    for view in range(0 if net.reads_summary else 2):
        table = _table(net, view, position)
        if len(net.material) < 2 or table != _table(net, view, before):
            _sum_afresh(net, ply, view, position)
            continue
        # Most moves change two cells, which take one pass over the sums.
        sums, earlier, inputs = net.sums[ply, view], net.sums[ply - 1, view], net.inputs[table]
        one, two = changed[0], changed[1]
        a, b = net.first[inputs[one, position[one]]], net.first[inputs[one, before[one]]]
        c, d = net.first[inputs[two, position[two]]], net.first[inputs[two, before[two]]]
        for unit in range(len(sums)):
            sums[unit] = earlier[unit] + a[unit] - b[unit] + c[unit] - d[unit]
        for cell in changed[2:count]:
            if inputs[cell, position[cell]] != inputs[cell, before[cell]]:
                _add(sums, net.first[inputs[cell, position[cell]]], 1.0)
                _add(sums, net.first[inputs[cell, before[cell]]], -1.0)


@kernel(inline=True)
def _activate(net: Network, out: np.ndarray, sums: np.ndarray) -> None:
    zero, one = np.float32(0), np.float32(1)
    if net.activation == _TANH:
        for index in range(len(sums)):
            out[index] = np.tanh(sums[index])
    elif net.activation == _SQUARED:
        for index in range(len(sums)):
            clipped = min(max(sums[index], zero), one)
            out[index] = clipped * clipped
    else:
        for index in range(len(sums)):
            out[index] = max(sums[index], zero)


@kernel()
def _dense(net: Network, weights: np.ndarray, inputs: np.ndarray, out: np.ndarray) -> None:
    """Lists the inputs that are not 0, with no branch to mispredict, and takes four to a pass."""
    units, on, count = len(out), net.listed, 0
    copy(out, weights[len(inputs) * units :][:units])
    for index in range(len(inputs)):
        on[count] = index
        count += inputs[index] != 0
    for n in range(0, count - 3, 4):
        a, b = weights[on[n] * units :], weights[on[n + 1] * units :]
        c, d = weights[on[n + 2] * units :], weights[on[n + 3] * units :]
        w, x, y, z = inputs[on[n]], inputs[on[n + 1]], inputs[on[n + 2]], inputs[on[n + 3]]
        for unit in range(units):
            out[unit] += w * a[unit] + x * b[unit] + y * c[unit] + z * d[unit]
    for index in on[count & ~3 : count]:
        _add(out, weights[index * units :][:units], inputs[index])
    _activate(net, out, out)


@kernel(inline=True)
def evaluate(summarize: Any, net: Network, ply: int, position: np.ndarray) -> float:
    """The score of the position that was last entered at `ply`."""
    turn, units = position[TURN], net.first.shape[1]
    sign = np.float32(1 - 2 * turn)
    layer, spare = net.room[0], net.room[1]
    if net.reads_summary:
        summarize(position, spare)
        _dense(net, net.first.reshape(-1), spare[: len(net.first) - 2], layer[:units])
    else:
        _activate(net, layer, net.sums[ply, turn])
        _activate(net, layer[units:], net.sums[ply, 1 - turn])

    weights = net.rest
    for index in range(len(net.widths) - 1):
        width, following = net.widths[index], net.widths[index + 1]
        _dense(net, weights, layer[:width], spare[:following])
        layer, spare, weights = spare, layer, weights[(width + 1) * following :]
    score = weights[-1]
    for index in range(len(weights) - 1):
        score += weights[index] * layer[index]

    score = (sign * score if net.reads_summary else score) + sign * net.balances[ply]
    return min(max(float(score), -MAX_SCORE), MAX_SCORE)
