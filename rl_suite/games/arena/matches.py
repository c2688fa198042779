"""Matches in both colours, and what their results say."""

import datetime
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_suite.games.arena.players import Player
from rl_suite.games.arena.side_by_side import side_by_side
from rl_suite.games.base import TURN, Game
from rl_suite.games.tables import Tables, random_opening
from rl_suite.specs import Episode

Z_95 = 1.96


@dataclass(frozen=True)
class Match:
    """The agent moves first in the even games."""

    game: Game
    names: tuple[str, str]
    """The agent's and the opponent's."""
    results: np.ndarray
    """The agent's 1, 0 or -1."""
    moves: list[list[int]]

    def episodes(self) -> list[Episode]:
        games = enumerate(zip(self.results.tolist(), self.moves, strict=True))
        return [Episode(index, result, len(moves)) for index, (result, moves) in games]

    def figures(self) -> dict[str, Any]:
        """Wins, draws and losses, in all and by side; the share of the points; Elo."""
        share = float(self.results.mean() + 1) / 2
        low, high = wilson_interval(share, len(self.results))
        return {
            **_tally(self.results),
            **{name: _tally(self.results[side::2]) for side, name in enumerate(self.game.sides)},
            "share": share,
            "elo": elo(share),
            "elo_low": elo(low),
            "elo_high": elo(high),
        }

    def pgn(self) -> str:
        games = []
        for index, moves in enumerate(self.moves):
            order = -1 if index % 2 else 1
            white, black = self.names[::order]
            tags = {
                "Event": "rl_suite match",
                "Date": datetime.date.today().strftime("%Y.%m.%d"),
                "Round": str(index + 1),
                "White": white,
                "Black": black,
                "Result": {1: "1-0", 0: "1/2-1/2", -1: "0-1"}[int(self.results[index]) * order],
            }
            games.append(self.game.transcript(moves, tags))
        return "\n".join(games)


def play_match(
    game: Game,
    agent: Player,
    opponent: Player,
    games: int,
    opening_plies: int,
    rng: np.random.Generator,
    abandon: Callable[[], bool] = lambda: False,
    cores: int = 1,
) -> Match | None:
    """Each pair of games has one random opening, with the sides swapped. None if abandoned.

    The games do not depend on the number of cores, unless a player is on a clock.
    """
    openings = [random_opening(game, opening_plies, rng)[0] for _ in range(0, games, 2)]
    moves = [list(openings[index // 2]) for index in range(games)]
    sides, results = np.arange(games) % 2, np.full(games, np.nan)

    def play(batch: tuple[slice, np.random.Generator], players: Sequence[Player]) -> None:
        which, own_rng = batch
        results[which] = _play_out(game, players, moves[which], sides[which], own_rng, abandon)

    batches = [(slice(games), rng)]
    if not (agent.is_quick and opponent.is_quick):
        batches = [(slice(index, index + 1), own) for index, own in enumerate(rng.spawn(games))]
    side_by_side(play, batches, (agent, opponent), cores)
    if np.isnan(results).any():
        return None
    return Match(game, (agent.name, opponent.name), results * (1 - 2 * sides) + 0.0, moves)


def _play_out(
    game: Game,
    players: Sequence[Player],
    moves: list[list[int]],
    sides: np.ndarray,
    rng: np.random.Generator,
    abandon: Callable[[], bool],
) -> np.ndarray:
    """Adds to each game's `moves`. Returns the first side's results, or NaN if abandoned."""
    tables, results = Tables(game, len(moves)), np.full(len(moves), np.nan)
    for ply in range(max(map(len, moves))):
        which = np.flatnonzero([len(line) > ply for line in moves])
        tables.play(which, np.array([moves[table][ply] for table in which]))
    for player in players if len(moves) == 1 else ():
        player.start_game()

    for player, own_sides in itertools.cycle(zip(players, (sides, 1 - sides), strict=True)):
        if not np.isnan(results).any() or abandon():
            break
        which = np.flatnonzero(np.isnan(results) & (tables.positions[:, TURN] == own_sides))
        chosen = player.choose(tables, which, moves, rng)
        for table, move in zip(which, chosen.tolist(), strict=True):
            moves[table].append(move)
        ended, result = tables.play(which, chosen)
        results[which[ended]] = result[ended]
    return results


def elo(share: float) -> float:
    """The difference in rating at which one expects this share of the points."""
    if not 0 < share < 1:
        return math.copysign(math.inf, share - 0.5)
    return 400 * math.log10(share / (1 - share))


def wilson_interval(share: float, games: int) -> tuple[float, float]:
    """At 95%. It takes a draw as a coin toss, so it errs on the wide side."""
    pull = Z_95**2 / games
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return (centre - reach if share > 0 else 0.0), (centre + reach if share < 1 else 1.0)


def _tally(results: np.ndarray) -> dict[str, int]:
    names = {"wins": 1, "draws": 0, "losses": -1}
    return {name: int((results == result).sum()) for name, result in names.items()}
