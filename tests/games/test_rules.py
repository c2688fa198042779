"""The compiled rules, with published counts and python-chess as the oracles."""

import chess
import numpy as np
import pytest

from rl_suite.games.base import CODE, MAX_MOVES, URGENCY, key_after, position_key
from rl_suite.games.chess import Chess, decode, decode_move, encode, encode_move
from rl_suite.games.tables import Tables
from rl_suite.games.tictactoe import TicTacToe

CHESS = Chess()
KIWIPETE = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -"


def perft(position, depth):
    moves = CHESS.legal(position)
    return (
        sum(perft(CHESS.after(position, m), depth - 1) for m in moves) if depth > 1 else len(moves)
    )


def listed(position, only_forcing):
    out = np.empty(MAX_MOVES, np.int32)
    return out[: CHESS.list_moves(position, out, only_forcing)]


@pytest.mark.parametrize(
    ("fen", "depth", "count"),
    [
        (chess.STARTING_FEN, 5, 4_865_609),
        (KIWIPETE, 4, 4_085_603),
        ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 5, 674_624),
        ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq -", 4, 422_333),
        ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ -", 4, 2_103_487),
        ("r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - -", 4, 3_894_594),
    ],
)
def test_perft(fen, depth, count):
    assert perft(encode(chess.Board(fen)), depth) == count


def test_random_games_agree_with_python_chess():
    rng, table, endings = np.random.default_rng(0), np.zeros(1, int), set()
    for _ in range(40):
        board, tables, ended = chess.Board(), Tables(CHESS, 1), [False]
        while not ended[0]:
            position, legal = tables.positions[0], list(board.legal_moves)
            assert sorted(CHESS.legal(position)) == sorted(map(encode_move, legal))
            assert {decode_move(move & CODE) for move in listed(position, True)} == {
                move
                for move in legal
                if move.promotion == chess.QUEEN or (board.is_capture(move) and not move.promotion)
            }
            board.push(move := legal[rng.integers(len(legal))])
            ended, result = tables.play(table, np.array([encode_move(move)]))
            assert (tables.positions[0] == encode(board)).all()
            by_claim = board.halfmove_clock >= 100 or board.is_repetition(3)
            assert ended[0] == (board.is_game_over() or by_claim)
        assert result[0] == {"1-0": 1, "0-1": -1}.get(board.result(), 0)
        assert decode(tables.positions[0]).epd() == board.epd()
        endings.add(board.outcome(claim_draw=True).termination.name)
    assert {"CHECKMATE", "INSUFFICIENT_MATERIAL", "FIFTY_MOVES"} <= endings


def test_the_third_occurrence_draws():
    tables, shuffle = Tables(CHESS, 1), ["g1f3", "g8f6", "f3g1", "f6g8"] * 2
    codes = [np.array([encode_move(chess.Move.from_uci(move))]) for move in shuffle]
    assert [tables.play(np.zeros(1, int), code)[0][0] for code in codes] == [False] * 7 + [True]


def test_captures_go_by_victim_and_then_by_attacker():
    moves = listed(encode(chess.Board("7k/8/2q1r3/3P4/3N4/8/8/K7 w - -")), True)
    ranked = sorted(moves, key=lambda move: -(move >> URGENCY))
    assert [decode_move(move & CODE).uci() for move in ranked] == ["d5c6", "d4c6", "d5e6", "d4e6"]


def test_moves_are_listed_in_the_order_that_seeded_matches_were_stored_with():
    board = chess.Board("1r5k/P7/8/3pP3/8/8/7P/N3K2R w K d6")
    assert " ".join(decode_move(move).uci() for move in CHESS.legal(encode(board))) == (
        "a1b3 a1c2 e1e2 e1f1 e1d1 e1f2 e1d2 h1g1 h1f1 h2h3 h2h4 e5d6 e5e6 "
        "a7b8q a7b8n a7b8b a7b8r a7a8q a7a8n a7a8b a7a8r e1g1"
    )


@pytest.mark.parametrize(
    ("fen", "move", "gain"),
    [
        ("4k3/8/3p4/8/8/8/8/3QK3 w - -", "d1d6", 1),
        ("4k3/2p5/3p4/8/8/8/8/3QK3 w - -", "d1d6", -8),
        ("3rk3/8/3p4/8/8/8/3R4/3RK3 w - -", "d2d6", 1),  # the second rook looks through the first
        ("3rk3/3r4/3p4/8/8/8/3R4/3RK3 w - -", "d2d6", -4),
        ("4k3/2p5/3n4/8/8/B7/8/3RK3 w - -", "a3d6", 1),
        ("4k3/5p2/8/6N1/2B5/8/8/4K3 w - -", "g5f7", 1),  # the king may not take back
        ("4k3/5p2/8/6N1/8/8/8/4K3 w - -", "g5f7", -2),
        ("4k3/8/2n5/8/8/3P4/8/4K3 b - -", "c6b4", 0),
        ("4k3/8/2n5/8/8/2P5/8/4K3 b - -", "c6b4", -3),
    ],
)
def test_exchanges_by_hand(fen, move, gain):
    position, code = encode(chess.Board(fen)), encode_move(chess.Move.from_uci(move))
    assert [CHESS.loses(position, code, -gain + step) for step in (-0.5, 0)] == [True, False]


@pytest.mark.parametrize("size", [3, 11, 66, 70, 140])
def test_a_key_that_is_updated_is_the_key_from_scratch(size):
    for before, after in np.random.default_rng(0).integers(2, size=(20, 2, size), dtype=np.int8):
        assert key_after(position_key(before), before, after) == position_key(after)


def test_the_classic_features_by_hand():
    out = np.empty(CHESS.summary_size, np.float32)
    CHESS.summarize(encode(chess.Board("4k3/8/2n5/8/1R6/P7/8/4K2R b K -")), out)
    slots = out[:160].reshape(32, 5)
    # The rook on b4: a pawn defends it, a knight attacks it, and it has 14 moves.
    assert slots[3] == pytest.approx([2 / 8, 4 / 8, 6 / 6, 5 / 6, 1])
    assert np.flatnonzero(slots.any(axis=1)).tolist() == [0, 2, 3, 8, 16, 22]
    assert out[160:].tolist() == [-1, 1 / 8, 0, 0, 1, 0, 0, 1 / 2, 0, 0, 0, 1, 0, 0, 0]


def test_tic_tac_toe_has_its_known_number_of_positions():
    game = TicTacToe()
    seen, waiting = {}, [game.start]
    while waiting:
        if (position := waiting.pop()).tobytes() not in seen:
            seen[position.tobytes()] = over = game.is_over(position)
            waiting += [] if over else [game.after(position, m) for m in game.legal(position)]
    assert (len(seen), sum(seen.values())) == (5478, 958)
