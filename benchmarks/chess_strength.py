"""A chess run's strength at 0.1 s a move. It needs Stockfish, and an otherwise idle machine.

python benchmarks/chess_strength.py RUN --epd sts-1-8.epd --nodes 2000 4000

The endings are won for White, which the agent plays against Stockfish.
"""

import argparse
import shutil

import chess
import chess.engine
import numpy as np

import rl_suite
from rl_suite.games.arena.players import Limits, Player, open_opponent
from rl_suite.games.chess import Chess, decode_move, encode, encode_move
from rl_suite.games.tables import Tables
from rl_suite.runs.directory import Run

MOVETIME, QUIESCENCE, ONLY = 0.1, 6, np.zeros(1, int)
STOCKFISH = shutil.which("stockfish") or "/usr/games/stockfish"
TALLY = (
    "{wins} won, {draws} drawn, {losses} lost: "
    "{elo:+.0f} Elo (95%: {elo_low:+.0f} to {elo_high:+.0f})"
)
ENDINGS = {"a queen": "KQk", "a rook": "KRk", "two bishops": "KBBk", "two pawns": "KPPk"}


def won_ending(
    pieces: str, engine: chess.engine.SimpleEngine, rng: np.random.Generator
) -> chess.Board:
    while True:
        board = chess.Board.empty()
        for symbol, square in zip(pieces, rng.permutation(64).tolist(), strict=False):
            board.set_piece_at(square, chess.Piece.from_symbol(symbol))
        if board.is_valid() and not board.is_game_over():
            score = engine.analyse(board, chess.engine.Limit(nodes=20_000))["score"].white()
            if score > chess.engine.Cp(400):
                return board


def mates(player: Player, engine: chess.engine.SimpleEngine, board: chess.Board) -> bool:
    tables, is_over = Tables(Chess(), 1), False
    tables.set_up(0, encode(board))
    player.start_game()
    while not is_over:
        if board.turn == chess.WHITE:
            move = decode_move(player.choose(tables, ONLY, None, None)[0])
        else:
            move = engine.play(board, chess.engine.Limit(nodes=5000)).move
        board.push(move)
        (is_over,), _ = tables.play(ONLY, np.array([encode_move(move)]))
    return board.is_checkmate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("--epd")
    parser.add_argument("--nodes", type=int, nargs="*", default=[])
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--endings", type=int, default=5, help="of each kind")
    options = parser.parse_args()
    run, rng = options.run, np.random.default_rng(0)
    print("| At 0.1 s a move on one core | Result |\n|---|---|")
    if options.epd:
        found = rl_suite.evaluate(run, epd=options.epd, movetime=MOVETIME)
        points, most = found["points"], found["max_points"]
        print(
            f"| Strategic Test Suite, parts 1 to 8 | {points:,} of {most:,} ({points / most:.0%}) |"
        )
    for nodes in options.nodes:
        limits = {"movetime": MOVETIME, "opponent_nodes": nodes}
        found = rl_suite.evaluate(run, opponent="stockfish", episodes=options.games, **limits)
        match = f"{options.games} games against Stockfish 15.1 at {nodes:,} nodes a move"
        print(f"| {match} | {TALLY.format(**found)} |", flush=True)
    player = open_opponent(run, Run(run).read_spec(), Limits(movetime=MOVETIME), QUIESCENCE)
    with chess.engine.SimpleEngine.popen_uci(STOCKFISH) as engine:
        for name, pieces in ENDINGS.items():
            boards = [won_ending(pieces, engine, rng) for _ in range(options.endings)]
            won = sum(mates(player, engine, board) for board in boards)
            print(f"| King and {name} against king | {won} of {len(boards)} won |", flush=True)


if __name__ == "__main__":
    main()
