"""Costs at a usual size and at ten times that: workers, replay, the metrics file and a PGN file.

python benchmarks/growth.py [PART ...]

All data is made up. Use an idle machine.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import chess.pgn
import numpy as np
from tabulate import tabulate
from trials import ours, throughput

from rl_suite.data.replay import Replay, Transitions
from rl_suite.games.starts import Starts, check_starts
from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import append_rows, read_rows
from rl_suite.runs.private import Private, load_private, save_private


def seconds(work: Callable[[], object], times: int = 1) -> float:
    began = time.perf_counter()
    for _ in range(times):
        work()
    return (time.perf_counter() - began) / times


def workers(count: int, folder: Path) -> dict[str, float]:
    wide = f"env=cartpole network.hidden=[256,256] total_steps=1e12 cluster.workers={count}"
    figures = throughput(ours(wide), seed=0, seconds=10)
    return {
        "a step, µs": 1e6 / figures["steps/s"],
        "start, s": figures["start"],
        "memory, GB": figures["memory"],
    }


def replay(size: int, folder: Path) -> dict[str, float]:
    def steps(count: int) -> Transitions:
        seen = {"vector": rng.random((count, 10), np.float32)}
        reward = rng.random(count, np.float32)
        return Transitions(seen, seen["vector"][:, :2], reward, reward < 0.02, seen)

    rng, run = np.random.default_rng(0), Run(folder)
    ring, few, many = Replay(size, steps(1)), steps(4), steps(10_000)
    while len(ring) < size:
        ring.add(many)
    run.private.mkdir(parents=True)
    return {
        "adding 4, µs": 1e6 * seconds(lambda: ring.add(few), 2000),
        "sampling 2,048, µs": 1e6 * seconds(lambda: ring.sample((16, 128), rng), 500),
        "saving, s": seconds(lambda: save_private(run, "worker", Private(None, {}, ring.state()))),
        "loading, s": seconds(lambda: ring.load(load_private(run, "worker").replay)),
    }


def metrics(rows: int, folder: Path) -> dict[str, float]:
    """With a rollback after every 5,000 rows, as in a run that is often requeued."""
    path = folder / "metrics.jsonl"
    row = {"env_steps": 0, "seconds": 1.5, "attempt": 0, "episode/return": 21.0, "worker": 0}
    for start in range(0, rows, 5000):
        append_rows(path, (row | {"env_steps": start + index} for index in range(5000)))
        append_rows(path, [{"env_steps": start + 4990, "event": "rollback"}])
    return {
        "reading, s": seconds(lambda: read_rows(path)),
        "adding a row, µs": 1e6 * seconds(lambda: append_rows(path, [row]), 1000),
    }


def pgn(games: int, folder: Path) -> dict[str, float]:
    path, rng, board = folder / "games.pgn", random.Random(0), chess.Board()
    while board.ply() < 80 and not board.is_game_over():
        board.push(rng.choice(list(board.legal_moves)))
    path.write_text(f"{chess.pgn.Game.from_board(board)}\n\n" * games)
    starts = Starts(path, np.random.default_rng(0))
    return {
        "the check at the start, s": seconds(lambda: check_starts(path)),
        "drawing a position, µs": 1e6 * seconds(lambda: starts.draw(1.0), 1000),
    }


PARTS = {
    "workers": (workers, 2),
    "replay": (replay, 1_000_000),
    "metrics": (metrics, 100_000),
    "pgn": (pgn, 50_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; or all")
    names, rows = parser.parse_args().parts or PARTS, []
    if unknown := set(names) - PARTS.keys():
        parser.error(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS)}.")
    for name in names:
        (measure, usual), costs = PARTS[name], []
        for size in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as folder:
                costs.append(measure(size, Path(folder)))
        for cost, small in costs[0].items():
            large = costs[1][cost]
            rows.append([f"{name}, {usual:,}", cost, small, large, large / small])
    headers = ["Usual size", "Cost", "At that size", "At ten times", "Ratio"]
    print(tabulate(rows, headers, "github", floatfmt=",.2f"))


if __name__ == "__main__":
    main()
