"""Reads PGN and EPD files as people have them, a record at a time."""

import codecs
import gzip
import io
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

import chess
import chess.pgn
import numpy as np
from charset_normalizer.utils import identify_sig_or_bom

from rl_suite.errors import Refusal
from rl_suite.games.chess import Chess, encode, encode_move

_PLACEMENT = re.compile(r"([1-8pnbrqkPNBRQK]+/){7}")
_TAG = re.compile(r'\[\s*(\w+)\s*"')
_TAGS = re.compile(r'(?:\[\s*\w+\s*"(?:[^"\\]|\\.)*"\s*]\s*)+')
_RESULTS = ("1-0", "0-1", "1/2-1/2", "½-½", "*")
_COMMENT_MARK = re.compile(r"[{};]")
_COMMENT = re.compile(r"{[^}]*}?|;.*|^\[.*", re.MULTILINE)
_MOVE_STARTS = r"(?<![^\s.()\u2026\ufffd])"
"""Word processors make one character of three dots, which may then be in any encoding."""
_FOREIGN_PIECE = re.compile(_MOVE_STARTS + r"[^\x00-@KQRBN\[-~][a-h1-8]?x?[a-h][1-8]")
_LOWER_CASE_PIECE = re.compile(
    _MOVE_STARTS + r"(?:[nrqk](?=[a-h]?[1-8]?[x-]?[a-h][1-8])"
    r"|b(?=x?[bd-h][1-8]|[a-h][1-8]?[x-]?[a-h][1-8])|o-o(?:-o)?)"
)
"""A b is sure to be a bishop only where no pawn of the b-file could go."""
_PAWN_OR_BISHOP = re.compile(r"bx?[ac][1-8]")
_ODD_SPACE = re.compile(r"[\xa0\u2000-\u200b\u202f\u205f\u3000]")
_ARCHIVES = (b"PK\x03\x04", b"BZh", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!")
_MAX_LINE = 1 << 20
_MAX_GAME_LINES = 10_000


def _replace(error: UnicodeError) -> tuple[str, int]:
    """Latin-1's no-break space is the one byte outside ASCII that can stand between moves."""
    assert isinstance(error, UnicodeDecodeError)
    return " " if error.object[error.start : error.end] == b"\xa0" else "\ufffd", error.end


codecs.register_error(__name__, _replace)


def read_lines(path: Path, faults: Counter[str]) -> Generator[str, None, None]:
    """The stripped lines of a file that may be gzipped. Only names are ever outside ASCII."""
    try:
        with path.open("rb") as raw:
            data = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            head = data.peek(512)[:512]
            encoding = identify_sig_or_bom(head)[0] or "utf_8"
            if head.startswith(_ARCHIVES) or (b"\0" in head and encoding == "utf_8"):
                raise Refusal(f"{path} is not text, plain or gzipped. Unpack or export it first.")
            with io.TextIOWrapper(data, encoding, __name__) as text:
                while line := text.readline(_MAX_LINE):
                    line = line if line.isascii() else _ODD_SPACE.sub(" ", line)
                    yield line.strip("\ufeff\x1a \t\n").strip()
    except (EOFError, zlib.error, gzip.BadGzipFile):
        faults["the rest lost to damaged compression"] += 1
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None


def read_records(path: Path, faults: Counter[str]) -> Generator[str, None, None]:
    """The text of each game or position. Splitting is some hundred times faster than parsing."""
    lines = filter(None, read_lines(path, faults))
    head = list(itertools.islice(itertools.dropwhile(is_remark, lines), 20))
    if any(map(_PLACEMENT.match, head)) and not any(map(_TAG.match, head)):
        yield from (line for line in itertools.chain(head, lines) if not is_remark(line))
    else:
        yield from _split_games(itertools.chain(head, lines), faults)


def is_remark(line: str) -> bool:
    return line.startswith(("#", ";", "%", "//"))


def _split_games(lines: Iterable[str], faults: Counter[str]) -> Iterator[str]:
    """A game ends with its result or at the next one's tags. Blank lines are not to be trusted."""
    game: list[str] = []
    tags: set[str] = set()
    has_moves = in_comment = False
    for line in _tags_apart(lines):
        if not in_comment and line[0] in "%;":
            continue
        tag = line[0] == "[" and _TAG.match(line)
        if in_comment and ((tag and _TAGS.fullmatch(game[-1])) or len(game) > _MAX_GAME_LINES):
            faults["cut at a comment that never ends"] += 1
            yield "\n".join(game[:-1])
            game, tags, has_moves, in_comment = game[-1:], set(), False, False
        if tag and not in_comment:
            if has_moves or tag[1] in tags:
                yield "\n".join(game)
                game, tags, has_moves = [], set(), False
            game.append(line)
            tags.add(tag[1])
            continue
        game.append(line)
        has_moves = True
        for mark in _COMMENT_MARK.findall(line):
            if mark == ";" and not in_comment:
                break
            in_comment = in_comment if mark == ";" else mark == "{"
        else:
            if line.endswith(_RESULTS) and not in_comment:
                yield "\n".join(game)
                game, tags, has_moves = [], set(), False
    if game:
        yield "\n".join(game)


def _tags_apart(lines: Iterable[str]) -> Iterator[str]:
    """Puts moves that follow tags on a line of their own."""
    for line in lines:
        tags = line[0] == "[" and line[-1] != "]" and _TAGS.match(line)
        yield from (tags[0], line[tags.end() :]) if tags else (line,)


def parse_board(line: str) -> tuple[chess.Board, str]:
    """The board of a line of EPD or FEN, and the operations after it. Raises a ValueError."""
    found = re.fullmatch(r"((?:[^\s;]+\s+){3}[^\s;]+(?:\s+\d+){0,2})[\s;]*(.*)", line)
    if not found:
        raise ValueError("not a position")
    return chess.Board(found[1]), found[2]


def positions_of(record: str, game: Chess, faults: Counter[str]) -> np.ndarray:
    """The positions of a record in which play can go on. What is wrong is added to `faults`."""
    line = _MainLine(faults)
    if _PLACEMENT.match(record):
        try:
            line.visit_board(parse_board(record)[0])
        except ValueError as error:
            line.handle_error(error)
    else:
        # python-chess would pass over the S of a German Sf3, and move a pawn.
        bare = _COMMENT.sub(lambda found: " " * len(found[0]), record)
        bare, raised = _LOWER_CASE_PIECE.subn(lambda found: found[0].upper(), bare)
        line.has_lower_case = raised > 0
        if raised:
            record = "".join(
                old if new == " " else new for old, new in zip(record, bare, strict=True)
            )
        foreign = _FOREIGN_PIECE.search(bare)
        text = record[: foreign.start()] if foreign else record
        chess.pgn.read_game(io.StringIO(text), Visitor=lambda: line)
        if foreign:
            line.note("cut at a piece whose letter is not English")
    positions = [] if line.start is None else [line.start]
    for move in line.moves:
        positions.append(game.after(positions[-1], move))
    if not line.moves and not line.is_set_up:
        positions = []
    usable = [position for position in positions if not game.is_over(position)]
    if not usable and not line.is_faulty:
        faults["skipped with no position to play from"] += 1
    return np.array(usable, np.int8)


def _is_legal(board: chess.Board, san: str) -> bool:
    try:
        return bool(board.parse_san(san))
    except ValueError:
        return False


class _MainLine(chess.pgn.BaseVisitor["_MainLine"]):
    """The first position, and the moves up to the first that is illegal or null."""

    def __init__(self, faults: Counter[str]) -> None:
        self.start: np.ndarray | None = None
        self.moves: list[int] = []
        self.is_faulty = self.is_set_up = self.has_lower_case = False
        self._faults, self._tags = faults, chess.pgn.Headers({})

    def begin_headers(self) -> chess.pgn.Headers:
        return self._tags

    def visit_header(self, tagname: str, tagvalue: str) -> None:
        self._tags[tagname] = tagvalue

    def end_headers(self) -> chess.pgn.SkipType | None:
        name = self._tags.get("Variant", "").lower()
        if name in ("", "standard", "chess", "normal", "classical", "from position"):
            self._tags.pop("Variant", None)
            return None
        self.note("skipped as a variant")
        return chess.pgn.SKIP

    def visit_board(self, board: chess.Board) -> None:
        if self.start is not None or self.is_faulty:
            return
        if board.chess960:
            self.note("skipped as a variant")
            return
        try:
            self.start = encode(board)
            self.is_set_up = "FEN" in self._tags or board != chess.Board()
        except ValueError as error:
            self.handle_error(error)

    def begin_variation(self) -> chess.pgn.SkipType:
        return chess.pgn.SKIP

    def begin_parse_san(self, board: chess.Board, san: str) -> None:
        if not (_PAWN_OR_BISHOP.fullmatch(san) and _is_legal(board, f"B{san[1:]}")):
            return
        if self.has_lower_case or not _is_legal(board, san):
            self.note("cut at an ambiguous move such as bc4, whose lower-case b may be a bishop")

    def visit_move(self, board: chess.Board, move: chess.Move) -> None:
        if not move:
            self.note("cut at a null move")
        elif not self.is_faulty:
            self.moves.append(encode_move(move))

    def handle_error(self, error: Exception) -> None:
        self.note("skipped for a bad position" if self.start is None else "cut at an illegal move")

    def result(self) -> "_MainLine":
        return self

    def note(self, fault: str) -> None:
        if not self.is_faulty:
            self._faults[fault] += 1
        self.is_faulty = True
