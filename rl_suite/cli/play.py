"""`python -m rl_suite play RUN`: plays a board game against a person or a chess GUI."""

import argparse
import sys

import numpy as np

from rl_suite.cli.stored import StoredAgent, run_parser
from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.networks import BoardSettings


def main(arguments: list[str]) -> int:
    parser = run_parser("play", "Plays a board game against you, in the terminal.")
    add = parser.add_argument
    add("--side", help="yours: white or black, x or o; by default the first to move")
    add("--uci", action="store_const", const=True, help="be an engine for a chess GUI")
    options = parser.parse_intermixed_args(arguments)
    agent = StoredAgent.open(options, ("side", "uci"), {})
    if not agent.spec.is_game:
        raise Refusal(f"play is for board games, and {agent.run} is of {agent.config.env.name}.")
    (_serve_uci if options.uci else _play_person)(agent, options)
    return 0


def _play_person(agent: StoredAgent, options: argparse.Namespace) -> None:
    from rl_suite.arena.console import play_person

    player = agent.player()
    sides = player.searcher.game.sides
    if (side := (options.side or sides[0]).lower()) not in sides:
        raise Refusal(f"There is no side {options.side!r}. {suggest(side, sides)}")
    play_person(player, sides.index(side), np.random.default_rng(options.seed))


def _serve_uci(agent: StoredAgent, options: argparse.Namespace) -> None:
    from rl_suite.arena.uci import Engine
    from rl_suite.games.chess import Chess

    player, network = agent.player(), agent.config.network
    if not isinstance(player.searcher.game, Chess):
        raise Refusal(f"UCI is for chess, and {agent.run} plays {agent.config.env.name}.")
    assert isinstance(network, BoardSettings)
    Engine(player, network.material or 0.2, options.depth).serve(sys.stdin)
