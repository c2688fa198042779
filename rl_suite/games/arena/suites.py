"""EPD test suites: positions in which listed moves earn points."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import chess
import numpy as np

from rl_suite.errors import Refusal
from rl_suite.games.arena.players import Player
from rl_suite.games.arena.side_by_side import side_by_side
from rl_suite.games.chess import Chess, encode, encode_move
from rl_suite.games.records import is_remark, parse_board, read_lines
from rl_suite.games.tables import Tables

BEST_MOVE_POINTS = 10

_OPERATION = re.compile(r'(\w+)\s+(?:"([^"]*)"|([^;]*))')
_SCORED = re.compile(r"([^\s,=]+(?:=[QRBN][+#]?)?)\s*=\s*(\d+)")
_SERIAL = re.compile(r"[\s._#-]*\d+\w?$")


class Problem(NamedTuple):
    suite: str
    position: np.ndarray
    points: dict[int, int]
    """By move. Any other earns nothing."""


def read_problems(path: Path) -> list[Problem]:
    """Of a file, or of each EPD file under a folder. A bad line is refused, since leaving it out
    would change what a score is out of."""
    files = [path]
    if path.is_dir():
        found = (f for f in path.rglob("*") if f.name.lower().endswith((".epd", ".epd.gz")))
        files = sorted(file for file in found if not file.name.startswith("."))
    problems: list[Problem] = []
    for file in files:
        name = (file.relative_to(path).as_posix() if path.is_dir() else file.name).split(".")[0]
        problems += _into_suites(_read_file(file), name)
    if not problems:
        raise Refusal(f"{path} holds no EPD positions.")
    return problems


def score_problems(player: Player, problems: Sequence[Problem], cores: int = 1) -> dict[str, Any]:
    """`positions`, `points` and `max_points`, and the same for each of the `suites`."""
    game = Chess()

    def answer(problem: Problem, players: Sequence[Player]) -> int:
        tables = Tables(game, 1)
        tables.set_up(0, problem.position)
        players[0].start_game()
        return int(players[0].choose(tables, np.zeros(1, int), None, None)[0])

    moves = side_by_side(answer, problems, [player], cores)
    total, suites = Counter[str](), dict[str, Counter[str]]()
    for (suite, _, points), move in zip(problems, moves, strict=True):
        for tally in (total, suites.setdefault(suite, Counter())):
            tally.update(positions=1, points=points.get(move, 0), max_points=max(points.values()))
    return {**total, "suites": {name: dict(tally) for name, tally in suites.items()}}


def _read_file(file: Path) -> list[Problem]:
    problems, faults = [], Counter[str]()
    for number, line in enumerate(read_lines(file, faults), 1):
        try:
            problems += [] if not line or is_remark(line) else [_parse(line)]
        except ValueError as error:
            raise Refusal(f"{file}, line {number}: {error}.") from None
    if faults:
        raise Refusal(f"{file} is damaged: its compression ends early or is wrong.")
    return problems


def _into_suites(problems: list[Problem], name: str) -> list[Problem]:
    """A file is one suite, unless its ids sort it into several of more than a position or two."""
    titles: dict[str, str] = {}
    # In an id such as "STS(v3.0) Knight Outposts" only the first part is spelt consistently.
    suites = [titles.setdefault(each.suite.partition(")")[0], each.suite) for each in problems]
    if not 1 < len(titles) <= len(problems) / 2:
        suites = [name] * len(problems)
    return [
        each._replace(suite=suite or name) for each, suite in zip(problems, suites, strict=True)
    ]


def _parse(line: str) -> Problem:
    """Its suite is its id without the serial number."""
    board, rest = parse_board(line)
    position = encode(board)
    operations = {name: (quoted or bare).strip() for name, quoted, bare in _OPERATION.findall(rest)}
    points: dict[int, int] = {}
    for move, worth in _listed(board, operations):
        points[encode_move(move)] = max(worth, points.get(encode_move(move), 0))
    if not points:
        raise ValueError("it lists no move, by c9 with c8, c0, bm or am")
    return Problem(_SERIAL.sub("", operations.get("id", "")), position, points)


def _listed(board: chess.Board, operations: dict[str, str]) -> list[tuple[chess.Move, int]]:
    if "c9" in operations and "c8" in operations:
        moves, worths = operations["c9"].split(), operations["c8"].split()
        if len(moves) != len(worths):
            raise ValueError(f"c9 lists {len(moves)} moves, and c8 {len(worths)} scores")
        return [(_move(board, m), int(w)) for m, w in zip(moves, worths, strict=True)]
    comment = operations.get("c0", "")
    if comment and not _SCORED.sub("", comment).strip(", "):  # else it is only a comment
        with contextlib.suppress(ValueError):
            return [(_move(board, text), int(worth)) for text, worth in _SCORED.findall(comment)]
    best, avoid = (
        [_move(board, text) for text in operations.get(key, "").replace(",", " ").split()]
        for key in ("bm", "am")
    )
    others = [move for move in board.legal_moves if avoid and move not in avoid]
    return [(move, BEST_MOVE_POINTS) for move in best or others]


def _move(board: chess.Board, text: str) -> chess.Move:
    for parse in (board.parse_uci, board.parse_san):
        with contextlib.suppress(ValueError):
            if move := parse(text.rstrip("!?")):
                return move
    raise ValueError(f"{text} is not a legal move")
