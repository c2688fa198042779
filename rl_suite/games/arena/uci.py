"""The agent as a chess engine that speaks UCI."""

import itertools
import math
import re
import threading
import time
from collections.abc import Iterable

import chess
import numpy as np

from rl_suite.games.arena.clock import OVERHEAD_MILLISECONDS, Allowance, allowance
from rl_suite.games.arena.players import SearchPlayer
from rl_suite.games.base import HISTORY, TURN, position_key
from rl_suite.games.chess import decode_move, encode, encode_move
from rl_suite.games.search.alpha_beta import SELECTIVE
from rl_suite.games.search.evaluation import MAX_PLY, MAX_SCORE
from rl_suite.games.search.searcher import Found
from rl_suite.games.search.workspace import WIN

OPTIONS = {"Hash": (16, 1, 4096), "Move Overhead": (OVERHEAD_MILLISECONDS, 0, 5000)}
"""The default, the least and the most: in MB, and in milliseconds."""

COMMANDS = [
    *("uci", "debug", "isready", "setoption", "register", "ucinewgame"),
    *("position", "go", "stop", "ponderhit", "quit"),
]


class Engine:
    """`pawn` is the score that a pawn is worth, and `max_depth` a limit on every search."""

    def __init__(self, agent: SearchPlayer, pawn: float, max_depth: int | None) -> None:
        self._agent, self._pawn = agent, pawn
        self._options = {name: default for name, (default, _, _) in OPTIONS.items()}
        self._searcher = agent.searcher.twin(True, self._options["Hash"] << 20)
        self._max_depth = MAX_PLY if max_depth is None else max(max_depth, 1)
        self._position: np.ndarray | None = self._searcher.game.start
        self._history = np.zeros(HISTORY, np.int64)
        self._thinker: threading.Thread | None = None
        self._alarm: threading.Timer | None = None
        self._allowed: Allowance | None = None
        self._enough_at = math.inf
        self._may_answer = threading.Event()
        self._speaking = threading.Lock()

    def serve(self, lines: Iterable[str]) -> None:
        """Obeys commands until `quit`. As the protocol asks, it skips words it does not know."""
        try:
            for line in lines:
                match _from_first(COMMANDS, line.split()):
                    case ["uci", *_]:
                        self._introduce()
                    case ["isready", *_]:
                        self._say("readyok")
                    case ["setoption", *words]:
                        self._finish()
                        words = _from_first(["name"], words)[1:]
                        self._set_option(*" ".join(words).partition(" value ")[::2])
                    case ["ucinewgame", *_]:
                        self._finish()
                        self._searcher.forget()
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

    def _introduce(self) -> None:
        self._say(f"id name rl_suite {self._agent.name}")
        self._say("id author rl_suite")
        for name, (default, least, most) in OPTIONS.items():
            self._say(f"option name {name} type spin default {default} min {least} max {most}")
        self._say("option name Ponder type check default false")
        self._say("uciok")

    def _set_option(self, given: str, value: str) -> None:
        """`Ponder` only tells a GUI that `go ponder` works."""
        if (name := given.title()) not in OPTIONS:
            if name != "Ponder":
                self._say(f"info string There is no option {given}. Try {', '.join(OPTIONS)}.")
            return
        _, least, most = OPTIONS[name]
        if not (re.fullmatch(r"[0-9]{1,9}", value) and least <= int(value) <= most):
            self._say(f"info string {name} should be from {least} to {most}, not {value!r}.")
            return
        self._options[name] = int(value)
        if name == "Hash":
            self._searcher = self._searcher.twin(table_bytes=int(value) << 20)

    def _set_up(self, words: list[str]) -> None:
        start = list(itertools.takewhile(lambda word: word != "moves", words))
        game, self._history[:] = self._searcher.game, 0
        try:
            fen = _from_first(["fen"], start)
            board = chess.Board(" ".join(fen[1:])) if fen else chess.Board()
            positions = [encode(board)]
            for text in words[len(start) + 1 :]:
                if move := board.push_uci(text):
                    positions.append(game.after(positions[-1], encode_move(move)))
                else:
                    positions = [encode(board)]
        except ValueError as error:
            self._position = None
            self._say(f"info string Cannot set up that position: {error}")
            return
        self._position, *earlier = positions[::-1][: HISTORY + 1]
        self._history[: len(earlier)] = [*map(position_key, earlier)]

    def _go(self, words: list[str]) -> None:
        position, searcher = self._position, self._searcher
        if position is None or not (legal := searcher.game.legal(position)):
            self._say("bestmove (none)")
            return
        limits = {name: int(n) for name, n in re.findall(r"([a-z]+) (-?\d+)\b", " ".join(words))}
        waits = "infinite" in words or "ponder" in words
        self._allowed = allowance(limits, int(position[TURN]), self._options["Move Overhead"])
        if self._allowed and len(legal) == 1:
            self._allowed = self._allowed._replace(enough=0)
        is_bounded = waits or self._allowed or "nodes" in limits
        depth = 2 * limits.get("mate", 0) or (MAX_PLY if is_bounded else self._agent.depth)
        depth = min(max(limits.get("depth", depth), 1), self._max_depth)

        searcher.leave_out(SELECTIVE if "mate" in limits else 0)  # pruning could miss the mate
        searcher.allow(min(max(limits.get("nodes", 2**62), 0), 2**62))
        self._may_answer.clear()
        if not waits:
            self._start_clock()
        listed = [move for move in legal if decode_move(move).uci() in words]  # after searchmoves
        only = np.array([listed], np.int32) if listed else None
        self._thinker = threading.Thread(target=self._think, args=(position, depth, only))
        self._thinker.start()

    def _start_clock(self) -> None:
        self._may_answer.set()
        if self._allowed and not self._alarm:
            self._enough_at = time.monotonic() + self._allowed.enough
            self._alarm = threading.Timer(self._allowed.most, self._searcher.stop)
            self._alarm.start()

    def _think(self, position: np.ndarray, depth: int, only: np.ndarray | None) -> None:
        began = time.monotonic()
        rounds = self._searcher.rounds(position, self._agent.quiescence, self._history, only)
        for found in itertools.islice(rounds, depth):
            self._tell(found, max(time.monotonic() - began, 1e-6))
            if WIN - abs(found.score[0]) <= found.depth[0] or time.monotonic() >= self._enough_at:
                break
        self._may_answer.wait()
        moves = (decode_move(move).uci() for move in found.line(0)[:2])
        self._say(f"bestmove {' ponder '.join(moves)}")

    def _tell(self, found: Found, seconds: float) -> None:
        score, nodes = float(found.score[0]), self._searcher.evaluated
        verdict = f"cp {round(100 * score / self._pawn)}"
        if abs(score) > MAX_SCORE:
            verdict = f"mate {int(np.sign(score) * ((WIN - abs(score) + 1) // 2))}"
        line = " ".join(decode_move(move).uci() for move in found.line(0))
        self._say(
            f"info depth {found.depth[0]} score {verdict} nodes {nodes} "
            f"nps {nodes / seconds:.0f} time {1000 * seconds:.0f} pv {line}"
        )

    def _finish(self) -> None:
        """Ends the search, if there is one, and lets it give its move."""
        self._searcher.stop()
        self._may_answer.set()
        if self._alarm:
            self._alarm.cancel()
        for thread in (self._thinker, self._alarm):
            if thread:
                thread.join()
        self._thinker = self._alarm = self._allowed = None
        self._enough_at = math.inf

    def _say(self, line: str) -> None:
        with self._speaking:
            print(line, flush=True)


def _from_first(known: list[str], words: list[str]) -> list[str]:
    return list(itertools.dropwhile(lambda word: word not in known, words))
