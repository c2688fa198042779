"""The evaluator: it scores checkpoints as they appear, keeps the best, and scores the last.

It reads files and needs no server, so it never slows an exchange down.
"""

import functools
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rl_suite.algorithms.base import Algorithm
from rl_suite.errors import Refusal
from rl_suite.runs import checkpoints as files
from rl_suite.runs.archives import Damaged
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints
from rl_suite.runs.files import exists, read_json, replacing
from rl_suite.runs.goal import announce_goal
from rl_suite.runs.metrics import Row, append_rows, standing_rows
from rl_suite.runs.progress import Progress
from rl_suite.runs.provenance import attempt_number
from rl_suite.runs.video import check_video_file, save_video
from rl_suite.runs.watching import REOPEN_SECONDS, Flag
from rl_suite.runtime.evaluation.episodes import film, play_episodes, summarize
from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.job import Job
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.validation import change_env, flatten

log = logging.getLogger(__name__)


def run_evaluator(job: Job, build: Callable[[], Algorithm]) -> Iterator[bool]:
    """Yields True after an evaluation, and False while none is due.

    It builds its algorithm only for the first, and so leaves the cores to the trainers' start.
    """
    algorithm = functools.cache(build)
    run, checkpoints = job.run, Checkpoints(job.run)
    scored = {row["env_steps"] for row in standing_rows(run.metrics_file) if "eval/return" in row}
    seen, progress = set(scored), Progress(run)
    while True:
        saves, looked = progress.read().get("saves"), time.monotonic()
        if outcome := read_json(run.outcome_file):
            break
        due = None
        for step, path in checkpoints.files().items():
            if step not in seen:
                seen.add(step)
                with suppress(Damaged):  # pruned since it was listed
                    if files.read_header(path).evaluate:
                        due = files.read(path)  # having fallen behind, it takes the newest
        if due and (score := _evaluate(job, algorithm(), due)) is not None:
            scored.add(due.header.env_steps)
            if job.config.is_enough(score):
                announce_goal(run, due, score)
        yield due is not None
        while progress.read().get("saves") == saves and time.monotonic() < looked + REOPEN_SECONDS:
            yield False
    progress.close()
    if outcome["finished"] and outcome["env_steps"] not in scored:
        _evaluate(job, algorithm(), checkpoints.choose(step=outcome["env_steps"]))


def _evaluate(job: Job, algorithm: Algorithm, checkpoint: Checkpoint) -> float | None:
    """Scores a checkpoint and records that. None if a request to stop came first."""
    config, header = job.config, checkpoint.header
    env = change_env(config.env, config.eval.env, "eval.env")
    stamp = {
        "env_steps": header.env_steps,
        "seconds": header.seconds,
        "attempt": attempt_number(job.run),
    }

    stop = Flag(job.run.stop_file)

    def abandon() -> bool:
        heartbeat.own.beat()
        return stop.is_set()

    if job.spec.is_game:
        with (
            heartbeat.own.slow()
        ):  # a deep search of a whole match's ply, or of a suite, is one call
            figures = _judge_player(job, env, checkpoint, stamp, abandon)
    else:
        algorithm.load(checkpoint.shared)
        episodes = play_episodes(
            algorithm, env, config.eval, config.seed, job.threads, job.run.path, abandon
        )
        figures = summarize(episodes) if episodes else {}
    if not figures:
        return None

    best_file, best = Checkpoints(job.run).best_file, None
    with suppress(Damaged):
        best = files.read_header(best_file).score
    is_ranked = math.isfinite(score := figures["return"]) and not config.algo.score_caveat()
    if is_ranked and (best is None or score >= best):
        files.write(best_file, replace(checkpoint, header=replace(header, score=score)))

    append_rows(job.run.metrics_file, [stamp | {f"eval/{k}": v for k, v in figures.items()}])
    if not job.spec.is_game:
        _add_video(job, stamp, lambda path: film(path, algorithm, env, config, abandon))
    return score


def _add_video(job: Job, stamp: Row, save: Callable[[Path], object]) -> None:
    """A failure costs one warning, and the attempt's further videos."""
    run, failed = job.run, job.run.live / "no-video"
    if not job.config.eval.video or exists(failed):
        return
    path = run.media / f"video-{stamp['env_steps']}.mp4"
    try:
        check_video_file(path)
        with heartbeat.own.slow():
            save(path)
        append_rows(run.metrics_file, [stamp | {"media/video": f"{run.media.name}/{path.name}"}])
    except Refusal as refusal:
        failed.touch(0o600)
        log.warning("Training goes on with no videos. %s", refusal)


def _judge_player(
    job: Job, env: EnvSettings, checkpoint: Checkpoint, stamp: Row, abandon: Callable[[], bool]
) -> dict[str, float]:
    # Imported here, so that other runs never wait for Numba.
    from rl_suite.games.arena.diagrams import PLIES_PER_SECOND, game_frames
    from rl_suite.games.arena.players import SearchPlayer
    from rl_suite.games.arena.suites import score_problems
    from rl_suite.runtime.evaluation.matches import hold_match, opponent_for, problems_for

    config, step = job.config, checkpoint.header.env_steps
    name = f"{job.run.path.name} at step {step}"
    agent = SearchPlayer.trained(name, config, job.spec, checkpoint.shared)
    opponent = opponent_for(config, job.spec)
    if not (match := hold_match(config, env, agent, opponent, abandon)):
        return {}
    with replacing(job.run.media / f"match-{step}.pgn", durable=False) as file:
        file.write(match.pgn().encode())
    frames = game_frames(match.game, match.moves[0])
    _add_video(job, stamp, lambda path: save_video(path, frames, PLIES_PER_SECOND))
    figures = summarize(match.episodes()) | match.figures()
    if problems := problems_for(config, job.spec):
        figures["epd"] = score_problems(agent, problems)
    return flatten(figures, separator="/")
