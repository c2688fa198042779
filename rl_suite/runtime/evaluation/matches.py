"""The evaluation of a board-game agent: a match, and a test suite if one is named."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from rl_suite.errors import Refusal
from rl_suite.games.arena.matches import Match, play_match
from rl_suite.games.arena.players import Limits, Player, SearchPlayer, open_opponent
from rl_suite.games.arena.suites import Problem, read_problems
from rl_suite.games.chess import Chess
from rl_suite.games.self_play import game_of
from rl_suite.runtime.job import EVALUATOR
from rl_suite.runtime.seeding import random_stream
from rl_suite.schemas.algos import SearchSettings
from rl_suite.schemas.envs import EnvSettings, GameSettings
from rl_suite.schemas.run import OPPONENTS, Config
from rl_suite.specs import EnvSpec


def opponent_for(
    config: Config,
    spec: EnvSpec,
    limits: Limits | None = None,
    engine_options: Mapping[str, str] | None = None,
    trust: bool = False,
) -> Player:
    """`eval.opponent`, searching as deep as the agent unless `limits` are given."""
    algo = config.algo
    assert isinstance(algo, SearchSettings)
    if not (name := config.eval.opponent):
        raise Refusal(f"A board game needs an eval.opponent, such as {', '.join(OPPONENTS)}.")
    limits = limits or Limits(algo.depth)
    return open_opponent(name, spec, limits, algo.quiescence, engine_options, trust, algo.selective)


def problems_for(config: Config, spec: EnvSpec) -> list[Problem]:
    if config.eval.epd and not isinstance(game_of(spec), Chess):
        raise Refusal(f"EPD suites are for chess, not env={config.env.name}.")
    return read_problems(Path(config.eval.epd)) if config.eval.epd else []


def hold_match(
    config: Config,
    env: EnvSettings,
    agent: SearchPlayer,
    opponent: Player,
    abandon: Callable[[], Any] = lambda: False,
    cores: int = 1,
) -> Match | None:
    """`eval.episodes` games, the same for the same seed. It closes the opponent."""
    assert isinstance(env, GameSettings)
    rng, game = random_stream(config.seed, EVALUATOR), agent.searcher.game
    with closing(opponent):
        games, opening = config.eval.episodes, env.match_opening_plies
        return play_match(game, agent, opponent, games, opening, rng, abandon, cores)
