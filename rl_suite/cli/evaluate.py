"""`python -m rl_suite eval RUN`: scores a checkpoint. It adds nothing to the run but replays."""

import contextlib
import json
import sys
from typing import Any

from rl_suite.cli.stored import open_agent, run_parser
from rl_suite.control.judging import GameOptions, judge
from rl_suite.runs.files import strict_json
from rl_suite.tracking.phrases import counted

GAME_FLAGS = (
    *("opponent", "engine_option", "pgn", "epd", "movetime", "nodes"),
    *("opponent_depth", "opponent_movetime", "opponent_nodes"),
)


def main(arguments: list[str]) -> int:
    parser = run_parser(
        "eval", "Scores a run's newest checkpoint. Defaults are the run's own eval settings."
    )
    parser.add_argument("--episodes", type=int, metavar="N", help="how many episodes to play")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--video", metavar="FILE", help="film an episode, as .mp4 or .gif")
    parser.add_argument("--video-steps", type=int, metavar="N", help="where to cut the film")
    parser.add_argument(
        "--paintings", metavar="FILE.npz", help="save a painter's canvases and targets"
    )
    parser.add_argument("--record", metavar="FILE.npz", help="save the episodes, as demonstrations")
    parser.add_argument("--rule", metavar="MODULE:NAME", help="score a function on them too")
    add = parser.add_argument_group("board games").add_argument
    add(
        "--opponent",
        metavar="NAME",
        help="random, material, perfect, a run, or a UCI engine; in PettingZoo, random or a run",
    )
    add("--movetime", type=float, metavar="SECONDS", help="search each move for this long")
    add("--nodes", type=int, metavar="N", help="search this many positions for each move")
    for limit, kind, what in (
        ("depth", int, "D"),
        ("movetime", float, "SECONDS"),
        ("nodes", int, "N"),
    ):
        add(
            f"--opponent-{limit}",
            type=kind,
            metavar=what,
            help="with none, it has the agent's limits",
        )
    add("--engine-option", action="append", metavar="NAME=VALUE", help="for the UCI engine")
    add("--pgn", metavar="FILE", help="save the games")
    add("--epd", metavar="FILE", help="score a test suite, or a folder of them")
    options = parser.parse_intermixed_args(arguments)

    # A user's environment may print, and stdout is for the result.
    with contextlib.redirect_stdout(sys.stderr):
        changes = {
            key: getattr(options, key) for key in ("episodes", "opponent", "epd", "video_steps")
        }
        agent = open_agent(options, GAME_FLAGS, evaluation=changes)
        game = GameOptions(*(getattr(options, name) for name in GameOptions._fields))
        result = judge(
            agent, options.video, game, True, options.paintings, options.record, options.rule
        )
    print(json.dumps(strict_json(result)) if options.json else "\n".join(_lines(result)))
    return 0


def _lines(result: dict[str, Any]) -> list[str]:
    step, returns, lines = f"Step {result['env_steps']:,}", result["returns"], []
    if "opponent" in result:
        rival = result["opponent"] + _limits(result, "opponent_")
        record = "{wins} won, {draws} drawn, {losses} lost".format_map
        lines += [
            f"{step}{_limits(result)}, against {rival}: {record(result)}",
            *(f"  as {side}: {record(result[side])}" for side in result["sides"]),
            "  {share:.1%} of the points, Elo {elo:+.0f} "
            "(95%: {elo_low:+.0f} to {elo_high:+.0f})".format_map(result),
        ]
    elif returns:
        lines += [
            f"{step}: mean {'simulated ' * result['simulated']}return {result['mean_return']:,.2f} "
            f"+- {result['std_return']:,.2f} (min {min(returns):g}, max {max(returns):g}) over "
            f"{counted(len(returns), 'episode')}, {result['policy']} policy"
            + (f", against {result['against']}" if "against" in result else ""),
            *(f"  {key}: {mean:g}" for key, mean in result["info"].items()),
        ]
    if rule := result.get("rule"):
        interval = " (95%: {difference_low:+,.2f} to {difference_high:+,.2f})" * (len(returns) > 1)
        words = (
            "The rule {name}: mean return {mean_return:,.2f} +- {std_return:,.2f}. The run's lead"
        )
        lines.append(f"{words}: {{difference:+,.2f}}{interval}".format_map(rule))
    if "suites" in result:
        points = "{points:,} of {max_points:,} points in {positions:,} positions".format_map
        lines += [
            f"{step}{_limits(result)}: {points(result)}",
            *(f"  {name}: {points(tally)}" for name, tally in result["suites"].items()),
        ]
        if "opponent_suites" in result:
            lines.append(f"{rival}: {points(result['opponent_suites'])}")
    return lines


def _limits(result: dict[str, Any], whose: str = "") -> str:
    forms = {"depth": ", depth {}", "movetime": ", {:g} s a move", "nodes": ", {:,} nodes a move"}
    given = {form: result[whose + key] for key, form in forms.items()}
    return "".join(form.format(value) for form, value in given.items() if value is not None)
