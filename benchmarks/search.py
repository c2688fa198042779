"""Evaluated nodes a second on one core: the compiled search beside one written in python-chess.

python benchmarks/search.py [RUN]

All search the same middlegames with the default network, trained if a chess run is given.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median

import chess
import numpy as np

from rl_suite.config.compose import Composer
from rl_suite.config.plan import plan
from rl_suite.games.base import TURN
from rl_suite.games.chess import Chess, decode, encode
from rl_suite.games.search.searcher import Searcher
from rl_suite.games.tables import Tables, random_opening
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runtime.host.backend import import_tensorflow, limit_threads

REPEATS = 3


def middlegames(searcher: Searcher, count: int) -> np.ndarray:
    """The positions after 4 random plies and 26 of self-play."""
    tables, rng, going = Tables(Chess(), count), np.random.default_rng(0), np.arange(count)
    for table in going:
        tables.set_up(table, random_opening(tables.game, 4, rng)[1])
    for _ in range(26):
        moves = searcher.search(tables.positions[going], 1, 6, tables.histories[going], rng).move
        going = going[~tables.play(going, moves)[0]]
    return tables.positions[going]


def plain_search(
    board: chess.Board, depth: int, alpha: float, beta: float, score: Callable, cap: int
) -> float:
    """Alpha-beta with captures first, and quiescence."""
    best = score(board) if depth <= 0 else -1000.0
    if best >= beta or depth <= -cap:
        return best
    moves = board.generate_legal_captures() if depth <= 0 else board.legal_moves
    for move in sorted(moves, key=lambda move: -(board.piece_type_at(move.to_square) or 0)):
        board.push(move)
        best = max(best, -plain_search(board, depth - 1, -beta, -max(alpha, best), score, cap))
        board.pop()
        if best >= beta:
            break
    return best


def compiled_rate(searcher: Searcher, positions: np.ndarray, depth: int, cap: int) -> float:
    searcher.allow()
    began = time.perf_counter()
    searcher.search(positions, depth, cap)
    return searcher.evaluated / (time.perf_counter() - began)


def plain_rate(value: Callable, positions: np.ndarray, depth: int, cap: int) -> float:
    evaluated = 0

    def score(board: chess.Board) -> float:
        nonlocal evaluated
        evaluated += 1
        position = encode(board)
        return value(position[None], np.zeros((1, 0), np.float32))[0] * (1 - 2 * position[TURN])

    began = time.perf_counter()
    for position in positions:
        plain_search(decode(position), depth, -1000, 1000, score, cap)
    return evaluated / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", type=Run, metavar="RUN")
    run = parser.parse_args().run
    import_tensorflow(convolutions=False)
    limit_threads(1)
    from rl_suite.networks.compiled import Compiled
    from rl_suite.runtime.agents import build_algorithm

    job = plan(["env=chess", "algo=td_leaf"], Composer())
    agent, cap = build_algorithm(job.config, job.spec), job.config.algo.quiescence
    if run:
        agent.load(Checkpoints(run).choose().shared)
    positions, value = middlegames(agent.searcher, 400), Compiled(agent.model)
    plain_rate(value, positions[:1], 0, 0)  # traces the network
    exact, selective = agent.searcher.twin(False), agent.searcher.twin(True, 1 << 21)
    cases = {
        "Exact, depth 4": lambda: compiled_rate(exact, positions[:40], 4, cap),
        "Selective, depth 1": lambda: compiled_rate(selective, positions, 1, cap),
        "Selective, depth 10": lambda: compiled_rate(selective, positions[:20], 10, cap),
        "python-chess and TensorFlow, depth 1": lambda: plain_rate(value, positions[:16], 1, cap),
    }
    print("| Search | Evaluated nodes/s |\n|---|---|")
    for name, measure in cases.items():
        rates = [measure() for _ in range(REPEATS)]
        print(f"| {name} | {median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f}) |")


if __name__ == "__main__":
    main()
