"""Chess as a `Game`, and the passage to and from python-chess, which reads and writes its text."""

from collections.abc import Mapping, Sequence

import chess
import chess.pgn
import numpy as np

from rl_suite.games import chess_rules as rules
from rl_suite.games.base import CLOCK, TURN, Game, Views
from rl_suite.games.chess_rules import (
    CASTLING,
    CORNERS,
    EN_PASSANT,
    FIFTY_MOVES,
    KINGS,
    PAWNS,
    SIZE,
)
from rl_suite.games.chess_summary import SUMMARY_SIZE, summarize

_HARMLESS = (
    chess.STATUS_INVALID_CASTLING_RIGHTS
    | chess.STATUS_INVALID_EP_SQUARE
    | chess.STATUS_IMPOSSIBLE_CHECK
)


class Chess(Game):
    list_moves, play, status = map(staticmethod, (rules.list_moves, rules.play, rules.status))
    quick_moves, passes = staticmethod(rules.quick_moves), staticmethod(rules.passes)
    loses, may_be_pruned = staticmethod(rules.loses), True
    summarize = staticmethod(summarize)
    summary_size = SUMMARY_SIZE
    sides = ("white", "black")

    def __init__(self) -> None:
        self.start = encode(chess.Board())
        self.material = np.zeros((SIZE - 2, 64), np.float32)
        self.material[:64, 1:13] = [*PAWNS, *(-worth for worth in PAWNS)]

        # Black sees the board mirrored and the colours swapped, so both players share the weights.
        self.inputs = np.full((2, SIZE - 2, 64), -1, np.int32)
        planes, rights = np.arange(768).reshape(64, 12), np.arange(16)
        self.inputs[0, :64, 1:13] = planes
        self.inputs[1, :64, 1:13] = np.roll(planes[np.arange(64) ^ 56], 6, axis=1)
        self.inputs[:, CASTLING, :16] = 768 + np.array([rights, rights >> 2 | (rights & 3) << 2])

    def views(self, relative: bool) -> Views:
        """A player whose king is on the queen's side sees the board with the wings swapped."""
        if not relative:
            return super().views(relative)
        swapped, rights = self.inputs.copy(), np.arange(16)
        swapped[:, :64] = self.inputs[:, np.arange(64) ^ 7]
        swapped[:, CASTLING, :16] = self.inputs[:, CASTLING, (rights & 5) << 1 | rights >> 1 & 5]
        tables = np.arange(2)[:, None] + 2 * (np.arange(64) % 8 < 4)
        anchors = np.array([KINGS, KINGS + 1], np.int32)
        return Views(anchors, tables.astype(np.int32), np.concatenate([self.inputs, swapped]))

    def draw(self, position: np.ndarray, viewer: int) -> str:
        order = -1 if viewer else 1
        ranks = zip("87654321", str(decode(position)).splitlines(), strict=True)
        rows = [f"{rank} {pieces[::order]}" for rank, pieces in ranks][::order]
        return "\n".join([*rows, "  " + " ".join("abcdefgh"[::order])])

    def name_move(self, position: np.ndarray, move: int) -> str:
        return decode(position).san(decode_move(move))

    def parse_move(self, position: np.ndarray, text: str) -> int | None:
        """Takes SAN, in any case, or UCI."""
        board = decode(position)
        for parse, spelling in (
            (board.parse_san, text),
            (board.parse_uci, text.lower()),
            (board.parse_san, text.capitalize()),
            (board.parse_san, text.upper()),
        ):
            try:
                if move := parse(spelling):
                    return encode_move(move)
            except ValueError:
                continue
        return None

    def transcript(self, moves: Sequence[int], headers: Mapping[str, str]) -> str:
        game = chess.pgn.Game()
        game.headers.update({tag: " ".join(text.split()) for tag, text in headers.items()})
        game.add_line(map(decode_move, moves))
        return game.accept(chess.pgn.StringExporter()) + "\n"


def encode(board: chess.Board) -> np.ndarray:
    """Raises a ValueError for a board that is not legal: the compiled rules check no bounds."""
    if faults := board.status() & ~_HARMLESS:
        raise ValueError(f"not a legal position ({str(faults.name).lower().replace('_', ' ')})")
    position = np.zeros(SIZE, np.int8)
    for square, piece in board.piece_map().items():
        position[square] = piece.piece_type + 6 * (piece.color == chess.BLACK)
        if piece.piece_type == chess.KING:
            position[KINGS + (piece.color == chess.BLACK)] = square
    rights = board.clean_castling_rights()
    position[CASTLING] = sum((rights >> corner & 1) << bit for bit, corner in enumerate(CORNERS))
    if not board.status() & chess.STATUS_INVALID_EP_SQUARE and board.has_legal_en_passant():
        position[EN_PASSANT] = board.ep_square or 0
    position[CLOCK] = min(board.halfmove_clock, FIFTY_MOVES)
    position[TURN] = board.turn == chess.BLACK
    return position


def decode(position: np.ndarray) -> chess.Board:
    board, cells = chess.Board.empty(), position.tolist()
    for square, piece in enumerate(cells[:64]):
        if piece:
            board.set_piece_at(square, chess.Piece((piece - 1) % 6 + 1, piece <= 6))
    board.castling_rights = sum(
        (cells[CASTLING] >> bit & 1) << corner for bit, corner in enumerate(CORNERS)
    )
    board.ep_square = cells[EN_PASSANT] or None
    board.halfmove_clock, board.turn = cells[CLOCK], not cells[TURN]
    return board


def encode_move(move: chess.Move) -> int:
    return move.from_square | move.to_square << 6 | (move.promotion or 0) << 12


def decode_move(code: int) -> chess.Move:
    code = int(code)
    return chess.Move(code & 63, code >> 6 & 63, code >> 12 & 7 or None)
