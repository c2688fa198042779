"""Connect Four for TD-Leaf. docs/own-game.md explains each part.

python -m rl_suite env=game env.rules=rl_suite.games.connect_four:ConnectFour algo=td_leaf
"""

from collections.abc import Hashable, Iterator

import numpy as np

from rl_suite.games.rules import DRAW, Rules

ROWS, COLUMNS = 6, 7


def run_length(board: np.ndarray, row: int, column: int, down: int, right: int) -> int:
    """How many discs like this one follow it in one direction."""
    count, y, x = 0, row + down, column + right
    while 0 <= y < ROWS and 0 <= x < COLUMNS and board[y, x] == board[row, column]:
        count, y, x = count + 1, y + down, x + right
    return count


def top(board: np.ndarray, column: int) -> int:
    """The row of a column's highest disc, or ROWS if it has none."""
    row = 0
    while row < ROWS and not board[row, column]:
        row += 1
    return row


class ConnectFour(Rules):
    board = np.zeros((ROWS, COLUMNS))
    symbols = ".XO"
    sides = ("x", "o")

    @staticmethod
    def moves(board: np.ndarray, player: int) -> Iterator[int]:
        for column in range(COLUMNS):
            if not board[0, column]:
                yield column

    @staticmethod
    def make(board: np.ndarray, player: int, move: int) -> None:
        board[top(board, move) - 1, move] = 1 + player

    @staticmethod
    def winner(board: np.ndarray, player: int) -> int | None:
        is_full = True
        for column in range(COLUMNS):  # the last disc is at the top of some column
            row = top(board, column)
            is_full &= row == 0
            if row < ROWS and board[row, column] == 2 - player:
                for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
                    ahead = run_length(board, row, column, down, right)
                    if ahead + run_length(board, row, column, -down, -right) >= 3:
                        return 1 - player
        return DRAW if is_full else None

    def feature(self, place: tuple[int, ...], content: int, viewer: int) -> Hashable | None:
        return (place, content == 1 + viewer) if content else None
