"""Games on a clock through UCI, to count illegal moves, crashes and losses on time.

python benchmarks/chess_clock.py RUN [--games 100] [--seconds 10] [--increment 0.1] [--nodes 10000]

The opponent is Stockfish at a number of nodes. The agent's clock runs from the moment that a
position is sent until its move is back.
"""

import argparse
import json
import shutil
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import chess
import numpy as np
from chess.engine import EngineError, EngineTerminatedError, Limit, SimpleEngine

from rl_suite.games.chess import Chess, decode_move
from rl_suite.games.tables import random_opening
from rl_suite.runtime.host.resources import usable_cores

OUTCOMES = ("won", "drawn", "lost", "illegal", "crashed", "out of time")


def play(
    agent: SimpleEngine, rival: SimpleEngine, number: int, options: argparse.Namespace
) -> tuple[str, float]:
    """How it ended, and the least that the agent's clock showed."""
    board, side = chess.Board(), number % 2 == 0
    for move in random_opening(Chess(), 4, np.random.default_rng(number // 2))[0]:
        board.push(decode_move(move))
    clock = least = options.seconds
    while not (board.is_game_over() or board.is_repetition() or board.is_fifty_moves()):
        if board.turn != side:
            board.push(rival.play(board, Limit(nodes=options.nodes), game=number).move)
            continue
        gain = options.increment
        limit = Limit(white_clock=clock, black_clock=clock, white_inc=gain, black_inc=gain)
        began = time.monotonic()
        try:
            move = agent.play(board, limit, game=number).move
        except EngineError as error:  # python-chess refuses an illegal move itself
            return "crashed" if isinstance(error, EngineTerminatedError) else "illegal", least
        clock -= time.monotonic() - began
        least = min(least, clock)
        if clock < 0 or not move:
            return "out of time" if move else "illegal", least
        clock += gain
        board.push(move)
    return ("lost" if board.turn == side else "won") if board.is_checkmate() else "drawn", least


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--increment", type=float, default=0.1)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--at-once", type=int, default=usable_cores(), help="games side by side")
    options = parser.parse_args()
    lanes = options.at_once
    command = [sys.executable, "-m", "rl_suite", "play", options.run, "--uci"]
    stockfish = shutil.which("stockfish") or "/usr/games/stockfish"

    def series(first: int) -> list[tuple[str, float]]:
        with (
            SimpleEngine.popen_uci(command, timeout=120) as agent,
            SimpleEngine.popen_uci(stockfish) as rival,
        ):
            return [
                play(agent, rival, game, options) for game in range(first, options.games, lanes)
            ]

    with ThreadPoolExecutor(lanes) as pool:
        ends, clocks = zip(
            *(end for each in pool.map(series, range(lanes)) for end in each), strict=True
        )
    tally = {outcome: Counter(ends)[outcome] for outcome in OUTCOMES}
    print(json.dumps(tally | {"least_seconds_left": round(min(clocks), 3)}))


if __name__ == "__main__":
    main()
