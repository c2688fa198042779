"""The `Game` protocol.

A position is an int8 vector: what each cell holds, then the plies since a move that cannot be
undone, then whose turn it is (0 for the first player). A move is a code of 16 bits.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numba import types

from rl_suite.games.bits import changes, pop
from rl_suite.games.kernels import kernel

CLOCK, TURN = -2, -1

OPEN, FORCED, LOST, DRAWN, WON = range(5)
"""How things stand for the player to move. FORCED, as in check, is too sharp to evaluate."""

CODE, URGENCY = 0xFFFF, 16
"""A listed move is `code | urgency << URGENCY`. Forcing moves have an urgency of 2 or more."""

MAX_MOVES = 512
HISTORY = 100
"""How many earlier positions a repetition can reach back to."""

POSITION, MOVES = types.int8[::1], types.int32[::1]
LIST_MOVES = types.int64(POSITION, MOVES, types.boolean)
PLAY = types.void(POSITION, types.int64, POSITION)
STATUS = types.int64(POSITION, MOVES)
SUMMARIZE = types.void(POSITION, types.float32[::1])
LOSES = types.boolean(POSITION, types.int64, types.float64)
PASSES = types.boolean(POSITION, POSITION)

_MULTIPLIERS = np.random.default_rng(0).integers(-(2**63), 2**63, 1024) | 1


@kernel(types.int64(POSITION))
def position_key(position: np.ndarray) -> int:
    """A hash of all but the clock."""
    key = _MULTIPLIERS[-1] * (1 + position[TURN])
    for cell in range(len(position) - 2):
        key += _MULTIPLIERS[cell] * position[cell]
    return key


@kernel(inline=True)
def key_after(key: int, before: np.ndarray, position: np.ndarray) -> int:
    """`position_key`, from the key of a position that is much like it."""
    key += _MULTIPLIERS[-1] * (position[TURN] - before[TURN])
    for start in range(0, len(position) - 2, 64):
        cells = changes(before[start:-2], position[start:-2])
        while cells:
            cell, cells = pop(cells)
            key += _MULTIPLIERS[start + cell] * (position[start + cell] - before[start + cell])
    return key


@kernel(SUMMARIZE)
def no_summary(position: np.ndarray, out: np.ndarray) -> None:
    """For a game that offers a network only its cells."""


@kernel(LOSES)
def never_loses(position: np.ndarray, move: int, pawns: float) -> bool:
    """For a game with no exchanges of material."""
    return False


@kernel(PASSES)
def never_passes(position: np.ndarray, out: np.ndarray) -> bool:
    """For a game in which having to move may be a burden."""
    return False


class Views(NamedTuple):
    """Which network inputs are on for each player, where that depends on one cell of theirs."""

    anchors: np.ndarray
    """int32 [player]: that cell."""
    tables: np.ndarray
    """int32 [player, the anchor's content]: the table of `inputs` to use."""
    inputs: np.ndarray
    """int32 [table, cell, content]: the input that is on, or -1."""


class Game(ABC):
    """The rules are kernels with the signatures above, wrapped in `staticmethod`."""

    list_moves: ClassVar[Any]
    """(position, out, only forcing ones): writes the legal moves, and returns how many."""
    play: ClassVar[Any]
    """(position, move, out): writes the position after the move."""
    status: ClassVar[Any]
    """(position, room for moves): OPEN, FORCED, LOST, DRAWN or WON, leaving repetition aside."""
    summarize: ClassVar[Any] = staticmethod(no_summary)
    """(position, out): writes `summary_size` features, as the first player sees them."""
    quick_moves: ClassVar[Any] = None
    """`list_moves` in any order, if that is quicker."""
    loses: ClassVar[Any] = staticmethod(never_loses)
    """(position, move, pawns): whether the exchange that a move starts loses more than that."""
    passes: ClassVar[Any] = staticmethod(never_passes)
    """(position, out): writes the position as if the player passed, if a move is surely better."""

    may_be_pruned: ClassVar[bool] = False
    """Whether the selective search suits it: a quiet move should seldom change a score by much."""
    summary_size: ClassVar[int] = 0
    longest: ClassVar[int | None] = None
    """The most plies in a game, if it is small enough to search to the end."""
    sides: ClassVar[tuple[str, str]] = ("first", "second")

    start: np.ndarray
    inputs: np.ndarray
    """int32 [player, cell, content]: the network input that is on in that player's view, or -1."""
    material: np.ndarray
    """float32 [cell, content]: what it is worth to the first player, in pawns."""

    @abstractmethod
    def draw(self, position: np.ndarray, viewer: int) -> str:
        """The board in text."""

    @abstractmethod
    def name_move(self, position: np.ndarray, move: int) -> str: ...

    def views(self, relative: bool) -> Views:
        """`inputs`, or if `relative` those that depend on where each player's king stands."""
        tables = np.repeat(np.arange(2, dtype=np.int32)[:, None], self.inputs.shape[2], axis=1)
        return Views(np.zeros(2, np.int32), tables, self.inputs)

    def parse_move(self, position: np.ndarray, text: str) -> int | None:
        """The legal move that a person means, if there is one."""
        named = {self.name_move(position, move).lower(): move for move in self.legal(position)}
        return named.get(text.lower())

    def transcript(self, moves: Sequence[int], headers: Mapping[str, str]) -> str:
        """A game from the start, in PGN."""
        position, words = self.start, []
        for ply, move in enumerate(moves):
            words += [f"{ply // 2 + 1}."] * (ply % 2 == 0) + [self.name_move(position, move)]
            position = self.after(position, move)
        tags = "".join(f'[{tag} "{_escaped(text)}"]\n' for tag, text in headers.items())
        return f"{tags}\n{' '.join([*words, headers['Result']])}\n"

    def legal(self, position: np.ndarray) -> list[int]:
        moves = np.empty(MAX_MOVES, np.int32)
        return (moves[: self.list_moves(position, moves, False)] & CODE).tolist()

    def after(self, position: np.ndarray, move: int) -> np.ndarray:
        result = np.empty_like(position)
        self.play(position, move, result)
        return result

    def is_over(self, position: np.ndarray) -> bool:
        return self.status(position, np.empty(MAX_MOVES, np.int32)) >= LOST


def _escaped(text: str) -> str:
    return " ".join(text.split()).replace("\\", "\\\\").replace('"', '\\"')
