"""Scores the agent of a stored run, for `eval` and the Python API alike."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from rl_suite.control.loading import StoredAgent
from rl_suite.errors import Refusal
from rl_suite.runs.files import replacing
from rl_suite.runs.video import check_video_file, save_video
from rl_suite.runtime.evaluation.episodes import film, play_episodes, summarize
from rl_suite.runtime.evaluation.opponents import opponent_name
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.specs import Episode


class GameOptions(NamedTuple):
    """What the user asked of a board game, by the names of `eval`'s flags."""

    episodes: int | None = None
    opponent: str | None = None
    opponent_depth: int | None = None
    engine_option: Sequence[str] | None = None
    pgn: str | None = None
    epd: str | None = None
    trust: bool = False


def judge(
    agent: StoredAgent, video: str | os.PathLike[str] | None, game: GameOptions, alone: bool = True
) -> dict[str, Any]:
    """What `eval --json` prints. `alone` is that of `StoredAgent.algorithm`."""
    path = Path(os.path.expanduser(video)) if video else None
    if path:
        check_video_file(path)
    is_game = agent.spec.is_game
    return {
        "env_steps": agent.checkpoint.header.env_steps,
        "policy": agent.config.eval.policy,
        "simulated": agent.env.simulated,
        **(
            _judge_player(agent, game, path)
            if is_game
            else _judge_agent(agent, path, game.trust, alone)
        ),
    }


def _judge_agent(
    agent: StoredAgent, video: Path | None, trust: bool, alone: bool
) -> dict[str, Any]:
    config = agent.config
    if caveat := config.algo.score_caveat():
        print(caveat)
    algorithm = agent.algorithm(alone)
    if video:
        is_whole = film(video, algorithm, agent.env, config, trust=trust)
        cut = f", cut after {config.eval.video_steps:,} steps (--video-steps)"
        print(f"Saved {video}{'' if is_whole else cut}")
    episodes = play_episodes(
        algorithm, agent.env, config.eval, config.seed, usable_cores(), agent.run.path, trust=trust
    )
    means = summarize(episodes)
    keys = dict.fromkeys([*agent.env.log_info, *(key for each in episodes for key in each.info)])
    info = {name: means[name] for key in keys for name in (key, f"{key}_given") if name in means}
    against = {"against": name} if (name := opponent_name(agent.spec, config.eval)) else {}
    return info | _scores(episodes) | against | {"info": info}


def _judge_player(agent: StoredAgent, options: GameOptions, video: Path | None) -> dict[str, Any]:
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
