"""The agent as a chess engine that speaks UCI."""

import itertools
import re
import threading
import time
from collections.abc import Iterable, Mapping

import chess
import numpy as np

from rl_suite.arena.players import SearchPlayer
from rl_suite.games.base import TURN
from rl_suite.games.chess import decode_move, encode, encode_move
from rl_suite.games.tables import Tables
from rl_suite.schemas.algos import MAX_DEPTH
from rl_suite.search.alpha_beta import WIN
from rl_suite.search.evaluation import MAX_SCORE

OVERHEAD_MILLISECONDS = 30
"""Kept back from each move's time, for the GUI and the pipe."""

MOVES_TO_GO = 30
"""How many moves a clock is assumed to have to last."""


def thinking_seconds(limits: Mapping[str, int], turn: int) -> float | None:
    """The time for a move under the arguments of `go`, if they limit it."""
    spans = [limits["movetime"] - OVERHEAD_MILLISECONDS] if "movetime" in limits else []
    if (clock := limits.get(f"{'wb'[turn]}time")) is not None:
        share = clock / (limits.get("movestogo") or MOVES_TO_GO) + limits.get(f"{'wb'[turn]}inc", 0)
        spans.append(int(min(0.8 * share, 0.8 * clock - OVERHEAD_MILLISECONDS)))
    return max(min(spans), 0) / 1000 if spans else None


class Engine:
    """`pawn` is the score that a pawn is worth, and `max_depth` a limit on every search."""

    def __init__(self, agent: SearchPlayer, pawn: float, max_depth: int | None) -> None:
        self._agent, self._searcher, self._pawn = agent, agent.searcher, pawn
        self._max_depth = MAX_DEPTH if max_depth is None else max(max_depth, 1)
        self._tables: Tables | None = Tables(self._searcher.game, 1)
        self._thinker: threading.Thread | None = None
        self._alarm: threading.Timer | None = None
        self._seconds: float | None = None
        self._may_answer = threading.Event()
        self._speaking = threading.Lock()

    def serve(self, lines: Iterable[str]) -> None:
        """Obeys commands until `quit`. As the protocol asks, it ignores what it does not know."""
        try:
            for line in lines:
                match line.split():
                    case ["uci", *_]:
                        self._say(f"id name rl_suite {self._agent.name}")
                        self._say("id author rl_suite")
                        self._say("uciok")
                    case ["isready", *_]:
                        self._say("readyok")
                    case ["position", *words]:
                        self._finish()
                        self._set_up(words)
                    case ["go", *words]:
                        self._finish()
                        self._go(words)
                    case ["ponderhit", *_]:
                        self._start_clock()
                    case ["stop", *_]:
                        self._finish()
                    case ["quit", *_]:
                        return
            if self._thinker and self._may_answer.is_set():  # a script has piped its commands in
                self._thinker.join()
        finally:
            self._finish()

    def _set_up(self, words: list[str]) -> None:
        start = list(itertools.takewhile(lambda word: word != "moves", words))
        self._tables = Tables(self._searcher.game, 1)
        try:
            board = chess.Board(" ".join(start[1:])) if start[:1] == ["fen"] else chess.Board()
            self._tables.set_up(0, encode(board))
            for text in words[len(start) + 1 :]:
                if move := board.push_uci(text):
                    self._tables.play(np.zeros(1, int), np.array([encode_move(move)]))
                else:
                    self._tables.set_up(0, encode(board))
        except ValueError as error:
            self._tables = None
            self._say(f"info string Cannot set up that position: {error}")

    def _go(self, words: list[str]) -> None:
        tables = self._tables
        if tables is None or not self._searcher.game.legal(tables.positions[0]):
            self._say("bestmove (none)")
            return
        limits = {name: int(n) for name, n in re.findall(r"([a-z]+) (-?\d+)\b", " ".join(words))}
        waits = "infinite" in words or "ponder" in words
        self._seconds = thinking_seconds(limits, tables.positions[0, TURN])
        is_bounded = waits or self._seconds is not None or "nodes" in limits
        depth = 2 * limits.get("mate", 0) or (MAX_DEPTH if is_bounded else self._agent.depth)
        depth = min(max(limits.get("depth", depth), 1), self._max_depth)

        self._searcher.allow(min(max(limits.get("nodes", 2**62), 0), 2**62))
        self._may_answer.clear()
        if not waits:
            self._start_clock()
        legal = self._searcher.game.legal(tables.positions[0])
        listed = [move for move in legal if decode_move(move).uci() in words]  # after searchmoves
        only = np.array([listed], np.int32) if listed else None
        self._thinker = threading.Thread(target=self._think, args=(tables, depth, only))
        self._thinker.start()

    def _start_clock(self) -> None:
        self._may_answer.set()
        if self._seconds is not None and not self._alarm:
            self._alarm = threading.Timer(self._seconds, self._searcher.stop)
            self._alarm.start()

    def _think(self, tables: Tables, depth: int, only: np.ndarray | None) -> None:
        began, searcher = time.monotonic(), self._searcher
        for reach in range(1, depth + 1):
            found = searcher.search(
                tables.positions, reach, self._agent.quiescence, tables.histories, only=only
            )
            if found.depth[0] < reach:
                break
            move, score = decode_move(found.move[0]), float(found.score[0])
            verdict = f"cp {round(100 * score / self._pawn)}"
            if is_mate := abs(score) > MAX_SCORE:
                verdict = f"mate {int(np.sign(score) * ((WIN - abs(score) + 1) // 2))}"
            seconds = max(time.monotonic() - began, 1e-6)
            self._say(
                f"info depth {reach} score {verdict} nodes {searcher.evaluated} "
                f"nps {searcher.evaluated / seconds:.0f} time {1000 * seconds:.0f} pv {move}"
            )
            if is_mate and WIN - abs(score) <= reach:
                break
        self._may_answer.wait()
        self._say(f"bestmove {move}")

    def _finish(self) -> None:
        """Ends the search, if there is one, and lets it give its move."""
        self._searcher.stop()
        self._may_answer.set()
        if self._alarm:
            self._alarm.cancel()
        for thread in (self._thinker, self._alarm):
            if thread:
                thread.join()
        self._thinker = self._alarm = self._seconds = None

    def _say(self, line: str) -> None:
        with self._speaking:
            print(line, flush=True)
