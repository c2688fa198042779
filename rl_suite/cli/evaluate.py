"""`python -m rl_suite eval RUN`: scores a checkpoint. It adds nothing to the run but replays."""

import argparse
import contextlib
import json
import os
import sys
from pathlib import Path
from typing import IO, Any

from rl_suite.cli.stored import open_agent, run_parser
from rl_suite.control.loading import StoredAgent
from rl_suite.errors import Refusal
from rl_suite.runs.files import replacing, strict_json
from rl_suite.runs.video import check_video_file, save_video
from rl_suite.runtime.evaluation.episodes import film, play_episodes, summarize
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.specs import Episode

GAME_FLAGS = ("opponent", "opponent_depth", "engine_option", "pgn", "epd")


def main(arguments: list[str]) -> int:
    parser = run_parser(
        "eval", "Scores a run's newest checkpoint. Defaults are the run's own eval settings."
    )
    parser.add_argument("--episodes", type=int, metavar="N", help="how many episodes to play")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--video", metavar="FILE", help="film an episode, as .mp4 or .gif")
    parser.add_argument("--video-steps", type=int, metavar="N", help="where to cut the film")
    add = parser.add_argument_group("board games").add_argument
    add("--opponent", metavar="NAME", help="random, material, perfect, a run, or a UCI engine")
    add("--opponent-depth", type=int, metavar="D", help="by default the agent's")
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
        video = Path(os.path.expanduser(options.video)) if options.video else None
        if video:
            check_video_file(video)
        result = {
            "env_steps": agent.checkpoint.header.env_steps,
            "policy": agent.config.eval.policy,
            "simulated": agent.env.simulated,
            **(
                _judge_player(agent, options, video) if agent.spec.is_game else _judge(agent, video)
            ),
        }
    print(json.dumps(strict_json(result)) if options.json else "\n".join(_lines(result)))
    return 0


def _judge(agent: StoredAgent, video: Path | None) -> dict[str, Any]:
    config = agent.config
    if caveat := config.algo.score_caveat():
        print(caveat)
    algorithm = agent.algorithm()
    if video:
        is_whole = film(video, algorithm, agent.env, config)
        cut = f", cut after {config.eval.video_steps:,} steps (--video-steps)"
        print(f"Saved {video}{'' if is_whole else cut}")
    episodes = play_episodes(
        algorithm, agent.env, config.eval, config.seed, usable_cores(), agent.run.path
    )
    means = summarize(episodes)
    names = (name for key in agent.env.log_info for name in (key, f"{key}_given"))
    info = {name: means[name] for name in names if name in means}
    return info | _scores(episodes) | {"info": info}


def _judge_player(
    agent: StoredAgent, options: argparse.Namespace, video: Path | None
) -> dict[str, Any]:
    from rl_suite.arena.diagrams import PLIES_PER_SECOND, game_frames
    from rl_suite.arena.suites import score_problems
    from rl_suite.runtime.evaluation.matches import hold_match, opponent_for, problems_for
    from rl_suite.schemas.algos import MAX_DEPTH

    config, player = agent.config, agent.player()
    result: dict[str, Any] = {"depth": player.depth, "mean_return": None, "returns": [], "info": {}}
    if options.epd:
        result |= score_problems(player, problems_for(config, agent.spec))
        if not (options.opponent or options.episodes or options.pgn or video):
            return result

    if not 0 <= (options.opponent_depth or 0) <= MAX_DEPTH:
        raise Refusal(f"--opponent-depth should be from 0 to {MAX_DEPTH}.")
    settings = dict(text.partition("=")[::2] for text in options.engine_option or ())
    with contextlib.ExitStack() as stack:
        try:  # before the match, so that a bad path does not cost its games
            pgn = options.pgn and stack.enter_context(
                _writing(Path(os.path.expanduser(options.pgn)))
            )
        except OSError as error:
            raise Refusal(f"Cannot write {options.pgn}: {error.strerror}.") from None
        opponent = opponent_for(config, agent.spec, options.opponent_depth, settings, options.trust)
        match = hold_match(config, agent.env, player, opponent)
        assert match is not None
        if pgn:
            pgn.write(match.pgn().encode())
    if video:
        save_video(video, game_frames(match.game, match.moves[0]), PLIES_PER_SECOND)
        print(f"Saved {video}")
    names = {"opponent": opponent.name, "sides": list(match.game.sides)}
    return result | _scores(match.episodes()) | names | match.figures()


def _writing(path: Path) -> contextlib.AbstractContextManager[IO[bytes]]:
    """An earlier file stays until the new one is whole. A link or a device is written through."""
    is_plain = not path.is_symlink() and (path.is_file() or not path.exists())
    return replacing(path) if is_plain else path.open("wb")


def _scores(episodes: list[Episode]) -> dict[str, Any]:
    means = summarize(episodes)
    return {
        "mean_return": means["return"],
        "std_return": means["return_std"],
        "returns": [episode.score for episode in episodes],
        "lengths": [episode.length for episode in episodes],
    }


def _lines(result: dict[str, Any]) -> list[str]:
    step, returns, lines = f"Step {result['env_steps']:,}", result["returns"], []
    if "opponent" in result:
        record = "{wins} won, {draws} drawn, {losses} lost".format_map
        lines += [
            f"{step}, depth {result['depth']}, against {result['opponent']}: {record(result)}",
            *(f"  as {side}: {record(result[side])}" for side in result["sides"]),
            "  {share:.1%} of the points, Elo {elo:+.0f} "
            "(95%: {elo_low:+.0f} to {elo_high:+.0f})".format_map(result),
        ]
    elif returns:
        lines += [
            f"{step}: mean {'simulated ' * result['simulated']}return {result['mean_return']:,.2f} "
            f"+- {result['std_return']:,.2f} (min {min(returns):g}, max {max(returns):g}) over "
            f"{len(returns)} episodes, {result['policy']} policy",
            *(f"  {key}: {mean:g}" for key, mean in result["info"].items()),
        ]
    if "suites" in result:
        points = "{points:,} of {max_points:,} points in {positions:,} positions".format_map
        lines += [
            f"{step}, depth {result['depth']}: {points(result)}",
            *(f"  {name}: {points(tally)}" for name, tally in result["suites"].items()),
        ]
    return lines
