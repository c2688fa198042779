"""Scores the agent of a stored run, for `eval` and the Python API alike."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from rl_suite.control.episode_files import write_npz
from rl_suite.control.loading import StoredAgent
from rl_suite.control.rules import Rule, own_codecs, paired_difference, with_raw_rewards
from rl_suite.control.tape import Tape
from rl_suite.data.rollout import stack
from rl_suite.envs.codecs import Codecs
from rl_suite.envs.painting.actions import CANVAS, TARGET
from rl_suite.errors import Refusal
from rl_suite.runs.files import replacing
from rl_suite.runs.video import check_video_file, save_video
from rl_suite.runtime.evaluation.episodes import film, play_episodes, summarize
from rl_suite.runtime.evaluation.opponents import opponent_name
from rl_suite.runtime.host.resources import usable_cores
from rl_suite.schemas.painting import PaintingSettings
from rl_suite.specs import Arrays, Episode


class GameOptions(NamedTuple):
    """What the user asked of a board game, by the names of `eval`'s flags."""

    episodes: int | None = None
    opponent: str | None = None
    opponent_depth: int | None = None
    engine_option: Sequence[str] | None = None
    pgn: str | None = None
    epd: str | None = None
    trust: bool = False
    depth: int | None = None
    movetime: float | None = None
    nodes: int | None = None
    opponent_movetime: float | None = None
    opponent_nodes: int | None = None


def judge(
    agent: StoredAgent,
    video: str | os.PathLike[str] | None,
    game: GameOptions,
    alone: bool = True,
    paintings: str | os.PathLike[str] | None = None,
    record: str | os.PathLike[str] | None = None,
    rule: Any = None,
) -> dict[str, Any]:
    """What `eval --json` prints. `alone` is that of `StoredAgent.algorithm`."""
    path = Path(os.path.expanduser(video)) if video else None
    if path:
        check_video_file(path)
    if paintings is not None and not isinstance(agent.env, PaintingSettings):
        raise Refusal(f"--paintings is for painting, and {agent.run} is of env={agent.env.name}.")
    for flag, name in {"--paintings": paintings, "--record": record}.items():
        if name is not None and Path(name).suffix.lower() != ".npz":
            raise Refusal(f"{flag} writes NumPy's format, so {str(name)!r} should end in .npz.")
    codecs = own_codecs(agent.env, agent.spec, "--record") if record else None
    rival = None if rule is None else Rule(rule, agent.env, agent.spec)
    is_game = agent.spec.is_game
    return {
        "env_steps": agent.checkpoint.header.env_steps,
        "policy": agent.config.eval.policy,
        "simulated": agent.env.simulated,
        **(
            _judge_player(agent, game, path)
            if is_game
            else _judge_agent(agent, path, game.trust, alone, paintings, (record, codecs), rival)
        ),
    }


def _judge_agent(
    agent: StoredAgent,
    video: Path | None,
    trust: bool,
    alone: bool,
    paintings: str | os.PathLike[str] | None,
    record: tuple[Any, Codecs | None],
    rule: Rule | None,
) -> dict[str, Any]:
    config = agent.config
    if caveat := config.algo.score_caveat():
        print(caveat)
    setting = (
        with_raw_rewards(agent.env),
        config.eval,
        config.seed,
        usable_cores(),
        agent.run.path,
    )
    with _writing(paintings) as gallery, _writing(record[0]) as log:
        rivals = play_episodes(rule, *setting) if rule else []
        algorithm = agent.algorithm(alone)
        if video:
            is_whole = film(video, algorithm, agent.env, config, trust=trust)
            cut = f", cut after {config.eval.video_steps:,} steps (--video-steps)"
            print(f"Saved {video}{'' if is_whole else cut}")
        endings: list[Arrays] | None = [] if gallery else None
        if log and record[1]:
            episodes = play_episodes(tape := Tape(algorithm), *setting, on_step=tape.note)
            write_npz(log, tape.take(), record[1])
            print(f"Saved {record[0]}")
        else:
            episodes = play_episodes(algorithm, *setting, trust=trust, endings=endings)
        if gallery and endings:
            pictures = stack(endings)
            np.savez_compressed(gallery, canvases=pictures[CANVAS], targets=pictures[TARGET])
            print(f"Saved {paintings}")
    means = summarize(episodes)
    keys = dict.fromkeys([*agent.env.log_info, *(key for each in episodes for key in each.info)])
    info = {name: means[name] for key in keys for name in (key, f"{key}_given") if name in means}
    against: dict[str, Any] = (
        {"against": name} if (name := opponent_name(agent.spec, config.eval)) else {}
    )
    if rule:
        paired = paired_difference(episodes, rivals)
        against["rule"] = {"name": rule.name, **_scores(rivals), **paired}
    return info | _scores(episodes) | against | {"info": info}


def _judge_player(agent: StoredAgent, options: GameOptions, video: Path | None) -> dict[str, Any]:
    from rl_suite.games.arena.diagrams import PLIES_PER_SECOND, game_frames
    from rl_suite.games.arena.players import Limits
    from rl_suite.games.arena.suites import score_problems
    from rl_suite.runtime.evaluation.matches import hold_match, opponent_for, problems_for

    config, cores = agent.config, usable_cores()
    own = Limits(options.depth, options.movetime, options.nodes).checked()
    theirs = Limits(options.opponent_depth, options.opponent_movetime, options.opponent_nodes)
    is_apart = theirs.checked("--opponent-") != Limits()
    player = agent.player().within(own)
    result: dict[str, Any] = player.limits._asdict()
    result |= {"mean_return": None, "returns": [], "info": {}}
    problems = problems_for(config, agent.spec) if options.epd else []
    wants_match = options.opponent or options.episodes or options.pgn or options.engine_option
    if problems and not (wants_match or video or is_apart):
        return result | score_problems(player, problems, cores)

    if theirs.is_budget and config.eval.opponent in ("random", "perfect"):
        raise Refusal(f"The opponent {config.eval.opponent} takes no movetime or nodes.")
    settings = dict(text.partition("=")[::2] for text in options.engine_option or ())
    with contextlib.ExitStack() as held:
        pgn = held.enter_context(_writing(options.pgn))
        limits = theirs if is_apart else player.limits
        opponent = opponent_for(config, agent.spec, limits, settings, options.trust)
        held.callback(opponent.close)
        if problems:
            result |= score_problems(player, problems, cores)
            result["opponent_suites"] = score_problems(opponent, problems, cores)
        match = hold_match(config, agent.env, player, opponent, cores=cores)
        assert match is not None
        if pgn:
            pgn.write(match.pgn().encode())
    if video:
        save_video(video, game_frames(match.game, match.moves[0]), PLIES_PER_SECOND)
        print(f"Saved {video}")
    names: dict[str, Any] = {"opponent": opponent.name, "sides": list(match.game.sides)}
    names |= {f"opponent_{key}": value for key, value in opponent.limits._asdict().items()}
    return result | _scores(match.episodes()) | names | match.figures()


@contextlib.contextmanager
def _writing(name: str | os.PathLike[str] | None) -> Iterator[IO[bytes] | None]:
    """Opens a file before the episodes, so that a bad path does not cost them.

    An earlier file stays until the new one is whole. A link or a device is written through.
    """
    if not name:
        yield None
        return
    path = Path(os.path.expanduser(name))
    with contextlib.ExitStack() as held:
        try:
            is_plain = not path.is_symlink() and (path.is_file() or not path.exists())
            file = held.enter_context(replacing(path) if is_plain else path.open("wb"))
        except OSError as error:
            raise Refusal(f"Cannot write {name}: {error.strerror}.") from None
        yield file


def _scores(episodes: list[Episode]) -> dict[str, Any]:
    means = summarize(episodes)
    return {
        "mean_return": means["return"],
        "std_return": means["return_std"],
        "returns": [episode.score for episode in episodes],
        "lengths": [episode.length for episode in episodes],
    }
