"""`python -m rl_suite play RUN`: shows the agent at work, or plays a board game against it."""

import argparse
import sys

import numpy as np

from rl_suite.cli.stored import open_agent, run_parser
from rl_suite.control.loading import StoredAgent
from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.painting import PaintingSettings


def main(arguments: list[str]) -> int:
    parser = run_parser(
        "play", "Shows the agent live, paints a picture, or plays you at a board game."
    )
    parser.add_argument("--episodes", type=int, metavar="N", help="to show; by default no end")
    add = parser.add_argument_group("board games, and PettingZoo's games of turns").add_argument
    add("--side", help="yours, such as black or player_1; by default the first")
    add("--uci", action="store_const", const=True, help="be an engine for a chess GUI")
    add = parser.add_argument_group("painting").add_argument
    add("--target", metavar="IMAGE", help="the picture to copy; by default a held-out one")
    add("--invert", action="store_true", help="copy its negative, as for dark digits on white")
    add("--detail", type=int, metavar="N", help="paint it in N levels of ever smaller tiles")
    add("--out", metavar="FILE.svg", help="for the strokes; a .png and a .gif go beside it")
    options = parser.parse_intermixed_args(arguments)
    changes = {"episodes": options.episodes}
    # Painting a given target must not need the training set, as checking the spaces would.
    agent = open_agent(options, ("side", "uci"), evaluation=changes, check_spaces=False)
    whose = f"{agent.run} is of env={agent.env.name}"
    if isinstance(agent.env, PaintingSettings):
        from rl_suite.cli.paint import paint

        paint(agent, options)
    elif options.target or options.invert or options.out or options.detail is not None:
        raise Refusal(f"--target, --invert, --detail and --out are for painting, and {whose}.")
    elif agent.spec.is_game:
        (_serve_uci if options.uci else _play_person)(agent, options)
    elif agent.spec.agents and agent.spec.agents.take_turns and not options.episodes:
        from rl_suite.cli.take_turns import take_turns

        take_turns(agent, options.side)
    elif options.side:
        raise Refusal("--side is for a game of turns that you play yourself, without --episodes.")
    else:
        from rl_suite.cli.watch import watch

        watch(agent, options.episodes)
    return 0


def _play_person(agent: StoredAgent, options: argparse.Namespace) -> None:
    from rl_suite.games.arena.console import play_person

    player = agent.player()
    sides = player.searcher.game.sides
    if (side := (options.side or sides[0]).lower()) not in sides:
        raise Refusal(f"There is no side {options.side!r}. {suggest(side, sides)}")
    play_person(player, sides.index(side), np.random.default_rng(options.seed))


def _serve_uci(agent: StoredAgent, options: argparse.Namespace) -> None:
    from rl_suite.games.arena.uci import Engine
    from rl_suite.games.chess import Chess

    player = agent.player()
    if not isinstance(player.searcher.game, Chess):
        raise Refusal(f"UCI is for chess, and {agent.run} plays {agent.config.env.name}.")
    Engine(player, player.searcher.pawn, options.depth).serve(sys.stdin)
