"""The players of a match."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import chess
import chess.engine
import numpy as np

from rl_suite.envs.games import game_of
from rl_suite.errors import Refusal, RunError
from rl_suite.games.base import Game
from rl_suite.games.chess import Chess, decode_move, encode_move
from rl_suite.games.tables import Tables
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.runs.directory import Run
from rl_suite.runs.trust import read_trusted_config
from rl_suite.schemas.algos import SearchSettings
from rl_suite.schemas.networks import BoardSettings
from rl_suite.schemas.run import OPPONENTS, Config
from rl_suite.schemas.validation import validate
from rl_suite.search.searcher import Searcher
from rl_suite.specs import Arrays, EnvSpec

ENGINE_SECONDS = 10
"""The most that an engine may think about a move, or take to answer."""


class Player(ABC):
    name: str

    @abstractmethod
    def choose(
        self,
        tables: Tables,
        which: np.ndarray,
        played: Sequence[Sequence[int]],
        rng: np.random.Generator,
    ) -> np.ndarray:
        """A move at each table in `which`. `played` has every table's moves from the start."""

    def close(self) -> None:  # noqa: B027
        """Ends whatever the player started."""


class RandomPlayer(Player):
    name = "random"

    def choose(
        self, tables: Tables, which: np.ndarray, played: object, rng: np.random.Generator
    ) -> np.ndarray:
        return tables.random_moves(which, rng)


@dataclass
class SearchPlayer(Player):
    name: str
    searcher: Searcher
    depth: int
    quiescence: int
    random_ties: bool = True

    @classmethod
    def trained(
        cls, name: str, config: Config, spec: EnvSpec, shared: Mapping[str, Arrays]
    ) -> "SearchPlayer":
        """The agent of a checkpoint. It needs no TensorFlow."""
        algo, network = config.algo, config.network
        assert isinstance(algo, SearchSettings) and isinstance(network, BoardSettings)
        searcher = Searcher(game_of(spec), network)
        searcher.load(shared["agent"]["value"])
        return cls(name, searcher, algo.depth, algo.quiescence, config.eval.policy == "sample")

    def choose(
        self, tables: Tables, which: np.ndarray, played: object, rng: np.random.Generator
    ) -> np.ndarray:
        positions, histories = tables.positions[which], tables.histories[which]
        ties = rng if self.random_ties else None
        return self.moves(positions, histories, ties)

    def moves(
        self,
        positions: np.ndarray,
        histories: np.ndarray | None = None,
        ties: np.random.Generator | None = None,
    ) -> np.ndarray:
        """Searches in a thread, since compiled code would keep Ctrl-C waiting."""
        self.searcher.allow()
        reach = (self.depth, self.quiescence)
        with ThreadPoolExecutor(1) as pool:
            try:
                search = pool.submit(self.searcher.search, positions, *reach, histories, ties)
                return search.result().move
            finally:
                self.searcher.stop()


class EnginePlayer(Player):
    def __init__(self, program: str, depth: int, options: Mapping[str, str]) -> None:
        self._limit = chess.engine.Limit(depth=max(depth, 1), time=ENGINE_SECONDS)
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

    def choose(
        self, tables: Tables, which: np.ndarray, played: Sequence[Sequence[int]], rng: object
    ) -> np.ndarray:
        return np.array([self._answer(played[table]) for table in which], np.int32)

    def _answer(self, moves: Sequence[int]) -> int:
        board = chess.Board()
        for move in moves:
            board.push(decode_move(move))
        try:
            answer = self._engine.play(board, self._limit).move
        except (TimeoutError, chess.engine.EngineError) as error:
            raise RunError(f"{self.name} failed at {board.fen()}: {error or 'no answer'}") from None
        if not answer:
            raise RunError(f"{self.name} gave no move at {board.fen()}.")
        return encode_move(answer)

    def close(self) -> None:
        self._engine.close()


def open_opponent(
    name: str,
    spec: EnvSpec,
    depth: int,
    quiescence: int,
    engine_options: Mapping[str, str] | None = None,
    trust: bool = False,
) -> Player:
    """One of `OPPONENTS`, the newest checkpoint of the run `name`, or the UCI engine `name`."""
    game = game_of(spec)
    if name not in OPPONENTS and not os.path.isdir(Run(name)):
        return EnginePlayer(_find_engine(name, game), depth, engine_options or {})
    if engine_options:
        raise Refusal(f"Only a UCI engine takes options, and {name} is not one.")
    if name == "random":
        return RandomPlayer()
    if name == "material":
        return SearchPlayer(name, Searcher(game), depth, quiescence)
    if name == "perfect":
        if game.longest is None:
            raise Refusal(f"{type(game).__name__} is too large for a perfect opponent.")
        return SearchPlayer(name, Searcher(game), game.longest, 0)

    run = Run(name)
    config = validate(read_trusted_config(run, trust, evaluates=False))
    if run.read_spec() != spec:
        raise Refusal(f"The opponent {run} plays {config.env.name}, which is another game.")
    rival = SearchPlayer.trained(str(run), config, spec, Checkpoints(run).choose().shared)
    return SearchPlayer(rival.name, rival.searcher, depth, quiescence)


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
