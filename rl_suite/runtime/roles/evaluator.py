"""The evaluator: it scores checkpoints as they appear, keeps the best, and scores the last.

It reads files and needs no server, so it never slows an exchange down.
"""

import functools
import logging
import math
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rl_suite.algorithms.base import Algorithm
from rl_suite.errors import Refusal, RunError
from rl_suite.runs import checkpoints as files
from rl_suite.runs.archives import Damaged
from rl_suite.runs.checkpoints import Checkpoint, Checkpoints
from rl_suite.runs.files import exists, read_json, replacing
from rl_suite.runs.goal import announce_goal, fresh_seed
from rl_suite.runs.metrics import Row, append_rows
from rl_suite.runs.progress import Progress
from rl_suite.runs.provenance import attempt_number
from rl_suite.runs.scores import current_scores
from rl_suite.runs.video import check_video_file, save_video
from rl_suite.runs.watching import REOPEN_SECONDS, Flag
from rl_suite.runtime.agents import restore
from rl_suite.runtime.evaluation.episodes import film, play_episodes, summarize
from rl_suite.runtime.host import heartbeat
from rl_suite.runtime.job import Job
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.validation import change_env, flatten

log = logging.getLogger(__name__)


def run_evaluator(job: Job, build: Callable[[], Algorithm]) -> Generator[bool, None, None]:
    """Yields True after an evaluation, and False while none is due.

    It builds its algorithm once training is under way, which leaves the cores to the start.
    """
    algorithm = functools.cache(build)
    run, checkpoints = job.run, Checkpoints(job.run)
    scored = set(current_scores(run))
    finished_at = max((finish["env_steps"] for finish in run.finishes), default=-1)
    seen = scored | {step for step in checkpoints.files() if step <= finished_at}
    progress = Progress(run)
    with suppress(Damaged):  # or there is none
        if files.read_header(checkpoints.best_file).score is None:
            _score_best_again(job, algorithm(), files.read(checkpoints.best_file))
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
        if due and (score := _evaluate(job, algorithm(), due)) is not None and math.isfinite(score):
            scored.add(due.header.env_steps)
            if job.config.is_enough(score) and _conclude(job, algorithm(), due, afresh=True):
                announce_goal(run, due, score)
        yield due is not None
        while progress.read().get("saves") == saves and time.monotonic() < looked + REOPEN_SECONDS:
            steps = progress.read().get("env_steps", 0)
            if job.config.budget_spent(steps, 0, 0) > 0.05 and not job.spec.is_game:
                algorithm()
            yield False
    progress.close()
    if outcome["finished"] and outcome["env_steps"] not in scored:
        final = checkpoints.choose(step=outcome["env_steps"])
        _conclude(job, algorithm(), final, afresh="reached" in outcome)


def _conclude(job: Job, algorithm: Algorithm, checkpoint: Checkpoint, afresh: bool) -> bool:
    """Gives the run its score. False if a request to stop came first."""
    if afresh:
        seed = fresh_seed(job.config.seed)
        job = replace(job, config=job.config.model_copy(update={"seed": seed}))
    score = _evaluate(job, algorithm, checkpoint, competes=not afresh)
    if score is not None and not math.isfinite(score):
        raise RunError(
            f"The final evaluation scored {score}, since the environment gave a reward that is NaN "
            f"or infinite. Mend that{' or eval.env' * bool(job.config.eval.env)}, and resume the "
            f"run. Its checkpoint at step {checkpoint.header.env_steps:,} is unharmed."
        )
    return score is not None


def _score_best_again(job: Job, algorithm: Algorithm, best: Checkpoint) -> None:
    if figures := _play(job, algorithm, best):
        _keep_if_best(job, best, figures["return"])
        log.info(
            "Since eval has changed, the best checkpoint (step %s) was scored again: %s.",
            f"{best.header.env_steps:,}",
            f"{figures['return']:,.2f}",
        )


def _evaluate(
    job: Job, algorithm: Algorithm, checkpoint: Checkpoint, competes: bool = True
) -> float | None:
    """Scores a checkpoint and logs that. None if a request to stop came first."""
    if not (figures := _play(job, algorithm, checkpoint)):
        return None
    if competes:
        _keep_if_best(job, checkpoint, figures["return"])
    stamp = checkpoint.header.stamp(attempt_number(job.run))
    append_rows(job.run.metrics_file, [stamp | {f"eval/{k}": v for k, v in figures.items()}])
    if not job.spec.is_game:
        env, abandon = _env(job), _stop_check(job)
        _add_video(job, stamp, lambda path: film(path, algorithm, env, job.config, abandon))
    return figures["return"]


def _play(job: Job, algorithm: Algorithm, checkpoint: Checkpoint) -> dict[str, float]:
    """The figures of an evaluation. Empty if a request to stop came first."""
    config, env, abandon = job.config, _env(job), _stop_check(job)
    if job.spec.is_game:
        with heartbeat.own.slow():  # a whole match's ply, or a whole suite, is searched in one call
            return _judge_player(job, env, checkpoint, abandon)
    restore(algorithm, checkpoint, str(job.run))
    episodes = play_episodes(
        algorithm, env, config.eval, config.seed, job.threads, job.run.path, abandon
    )
    return summarize(episodes) if episodes else {}


def _keep_if_best(job: Job, checkpoint: Checkpoint, score: float) -> None:
    best_file, best = Checkpoints(job.run).best_file, None
    with suppress(Damaged):
        best = files.read_header(best_file).score
    is_ranked = math.isfinite(score) and not job.config.algo.score_caveat()
    if is_ranked and (best is None or score >= best):
        files.write(best_file, checkpoint.with_score(score))


def _env(job: Job) -> EnvSettings:
    return change_env(job.config.env, job.config.eval.env, "eval.env")


def _stop_check(job: Job) -> Callable[[], bool]:
    stop = Flag(job.run.stop_file)

    def abandon() -> bool:
        heartbeat.own.beat()
        return stop.is_set()

    return abandon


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
    job: Job, env: EnvSettings, checkpoint: Checkpoint, abandon: Callable[[], bool]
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
    stamp = checkpoint.header.stamp(attempt_number(job.run))
    _add_video(job, stamp, lambda path: save_video(path, frames, PLIES_PER_SECOND))
    figures = summarize(match.episodes()) | match.figures()
    if problems := problems_for(config, job.spec):
        figures["epd"] = score_problems(agent, problems)
    return flatten(figures, separator="/")
