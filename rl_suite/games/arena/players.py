"""The players of a match."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import NamedTuple

import chess
import chess.engine
import numpy as np

from rl_suite.errors import Refusal, RunError
from rl_suite.games.base import Game
from rl_suite.games.chess import Chess, decode, decode_move, encode_move
from rl_suite.games.search.searcher import Searcher
from rl_suite.games.self_play import game_of
from rl_suite.games.tables import Tables
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import read_trusted_config
from rl_suite.schemas.algos import MAX_DEPTH, SearchSettings
from rl_suite.schemas.networks import BoardSettings
from rl_suite.schemas.run import OPPONENTS, Config
from rl_suite.schemas.validation import validate
from rl_suite.specs import Arrays, EnvSpec

ENGINE_SECONDS = 10
"""The most that an engine may think about a move of a fixed depth, or be late with any."""

MOST_SECONDS, MOST_NODES = 60, 10**9

Played = Sequence[Sequence[int]] | None
"""Every table's moves from the start. None if the tables hold positions with no past."""


class Limits(NamedTuple):
    """On the search for one move. It ends at the first that it reaches."""

    depth: int | None = None
    movetime: float | None = None
    """In seconds."""
    nodes: int | None = None

    @property
    def is_budget(self) -> bool:
        return self.movetime is not None or self.nodes is not None

    def checked(self, prefix: str = "--") -> "Limits":
        if not 0 <= (self.depth or 0) <= MAX_DEPTH:
            raise Refusal(f"{prefix}depth should be from 0 to {MAX_DEPTH}.")
        if self.movetime is not None and not 0 < self.movetime <= MOST_SECONDS:
            raise Refusal(
                f"{prefix}movetime is in seconds, above 0 and at most {MOST_SECONDS}, so it cannot "
                f"be {self.movetime:g}. For 100 ms, give 0.1."
            )
        if self.nodes is not None and not 1 <= self.nodes <= MOST_NODES:
            raise Refusal(f"{prefix}nodes should be from 1 to {MOST_NODES:,}, not {self.nodes:,}.")
        return self


class Player(ABC):
    name: str
    cores = 1
    is_quick = False
    """Whether a move takes so little time that many games are best played as one batch."""

    @property
    def limits(self) -> Limits:
        return Limits()

    @abstractmethod
    def choose(
        self, tables: Tables, which: np.ndarray, played: Played, rng: np.random.Generator | None
    ) -> np.ndarray:
        """A move at each table in `which`."""

    def twin(self) -> "Player":
        """The same player, for another thread."""
        return self

    def start_game(self) -> None:  # noqa: B027
        """Until the next call, all its moves are in one game, which it may remember."""

    def close(self) -> None:  # noqa: B027
        """Ends whatever the player started. Any thread may call it."""


class RandomPlayer(Player):
    name, is_quick = "random", True

    def choose(
        self, tables: Tables, which: np.ndarray, played: Played, rng: np.random.Generator | None
    ) -> np.ndarray:
        return tables.random_moves(which, rng or np.random.default_rng(0))


@dataclass
class SearchPlayer(Player):
    name: str
    searcher: Searcher
    depth: int
    quiescence: int
    random_ties: bool = True
    movetime: float | None = None
    nodes: int | None = None

    def __post_init__(self) -> None:
        self._is_closed = self._remembers = False
        is_small = self.depth <= 2 or self.searcher.game.longest is not None
        self.is_quick = is_small and not self.limits.is_budget

    @classmethod
    def trained(
        cls, name: str, config: Config, spec: EnvSpec, shared: Mapping[str, Arrays]
    ) -> "SearchPlayer":
        """The agent of a checkpoint. It needs no TensorFlow."""
        algo, network = config.algo, config.network
        assert isinstance(algo, SearchSettings) and isinstance(network, BoardSettings)
        searcher = Searcher(game_of(spec), network, selective=algo.selective)
        searcher.load(shared["agent"]["value"])
        return cls(name, searcher, algo.depth, algo.quiescence, config.eval.policy == "sample")

    @property
    def limits(self) -> Limits:
        is_open = self.depth == MAX_DEPTH and (self.movetime or self.nodes)
        return Limits(None if is_open else self.depth, self.movetime, self.nodes)

    def within(self, limits: Limits) -> "SearchPlayer":
        """On a budget it searches selectively, if the game allows that."""
        depth, searcher = self.depth, self.searcher
        if limits.is_budget:
            depth, searcher = MAX_DEPTH, searcher.twin(selective=searcher.game.may_be_pruned)
        depth = depth if limits.depth is None else limits.depth
        return replace(self, searcher=searcher, **limits._replace(depth=depth)._asdict())

    def twin(self) -> "SearchPlayer":
        return replace(self, searcher=self.searcher.twin())

    def start_game(self) -> None:
        self._remembers = self.limits.is_budget
        self.searcher.forget()

    def choose(
        self, tables: Tables, which: np.ndarray, played: Played, rng: np.random.Generator | None
    ) -> np.ndarray:
        """Searches in a thread, since compiled code would keep the clock and Ctrl-C waiting."""
        positions, histories = tables.positions[which], tables.histories[which]
        ties = rng if self.random_ties else None
        assert len(positions) <= 1 or not self.movetime, "Each position needs a clock of its own."
        self.searcher.allow(self.nodes or 2**62, each=bool(self.nodes))
        if self._is_closed:
            raise RunError(f"{self.name} was stopped.")
        task = (positions, self.depth, self.quiescence, histories, ties, None, self._remembers)
        with ThreadPoolExecutor(1) as pool:
            try:
                wait([search := pool.submit(self.searcher.search, *task)], self.movetime)
            finally:
                self.searcher.stop()
        return search.result().move

    def close(self) -> None:
        self._is_closed = True
        self.searcher.stop()


class EnginePlayer(Player):
    def __init__(self, program: str, limits: Limits, options: Mapping[str, str]) -> None:
        self._program, self._limits, self._options, self._game = program, limits, options, object()
        try:
            self._engine = chess.engine.SimpleEngine.popen_uci([program], timeout=ENGINE_SECONDS)
        except (OSError, chess.engine.EngineError) as error:
            reason = str(error) or "it did not answer"
            raise Refusal(f"{program} does not work as a UCI engine: {reason}.") from None
        self.name = self._engine.id.get("name", program)
        try:
            self._engine.configure(dict(options))
        except chess.engine.EngineError as error:
            self.close()
            raise Refusal(f"{self.name}: {error}.") from None
        self.cores = max([1, *(int(n) for name, n in options.items() if name.lower() == "threads")])

    @property
    def limits(self) -> Limits:
        return self._limits

    def twin(self) -> "EnginePlayer":
        return EnginePlayer(self._program, self._limits, self._options)

    def start_game(self) -> None:
        self._game = object()

    def choose(
        self, tables: Tables, which: np.ndarray, played: Played, rng: np.random.Generator | None
    ) -> np.ndarray:
        boards = (
            _after(played[each]) if played else decode(tables.positions[each]) for each in which
        )
        return np.array([*map(self._answer, boards)], np.int32)

    def _answer(self, board: chess.Board) -> int:
        depth, movetime, nodes = self._limits
        # With only a count of nodes, a slow engine still gets them all.
        seconds = movetime or (ENGINE_SECONDS + (nodes or 0) / 1000)
        limit = chess.engine.Limit(seconds, None if depth is None else max(depth, 1), nodes)
        try:
            answer = self._engine.play(board, limit, game=self._game).move
        except (TimeoutError, chess.engine.EngineError) as error:
            raise RunError(f"{self.name} failed at {board.fen()}: {error or 'no answer'}") from None
        if not answer:
            raise RunError(f"{self.name} gave no move at {board.fen()}.")
        return encode_move(answer)

    def close(self) -> None:
        self._engine.close()


def _after(moves: Sequence[int]) -> chess.Board:
    board = chess.Board()
    for move in moves:
        board.push(decode_move(move))
    return board


def open_opponent(
    name: str,
    spec: EnvSpec,
    limits: Limits,
    quiescence: int,
    engine_options: Mapping[str, str] | None = None,
    trust: bool = False,
    selective: bool = False,
) -> Player:
    """One of `OPPONENTS`, the newest checkpoint of the run `name`, or the UCI engine `name`.

    `selective` is for `material`. A run searches as it was trained to.
    """
    game = game_of(spec)
    if name not in OPPONENTS and not os.path.isdir(Run(name)):
        return EnginePlayer(_find_engine(name, game), limits, engine_options or {})
    if engine_options:
        raise Refusal(f"Only a UCI engine takes options, and {name} is not one.")
    if name == "random":
        return RandomPlayer()
    if name == "material":
        return SearchPlayer(name, Searcher(game, selective=selective), 1, quiescence).within(limits)
    if name == "perfect":
        if game.longest is None:
            raise Refusal(f"{type(game).__name__} is too large for a perfect opponent.")
        return SearchPlayer(name, Searcher(game), game.longest, 0)

    run = Run(name)
    config = validate(read_trusted_config(run, trust, evaluates=False))
    if run.read_spec() != spec:
        raise Refusal(f"The opponent {run} plays {config.env.name}, which is another game.")
    rival = SearchPlayer.trained(str(run), config, spec, Checkpoints(run).choose().shared)
    return SearchPlayer(rival.name, rival.searcher, 1, quiescence).within(limits)


def _find_engine(name: str, game: Game) -> str:
    # Debian keeps its engines in /usr/games, which is not on every PATH.
    folders = os.pathsep.join([*os.get_exec_path(), "/usr/games"])
    program = shutil.which(os.path.expanduser(name), path=folders)
    if not program or not isinstance(game, Chess):
        raise Refusal(
            f"There is no opponent {name!r}. Give {', '.join(OPPONENTS)}, a run's directory or, "
            "in chess, the program of a UCI engine, such as stockfish once it is installed."
        )
    return program
