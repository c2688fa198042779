"""Plays whole episodes with fixed weights, in environments of their own."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_suite.envs.base import describe_env, make_env
from rl_suite.runs.video import save_video
from rl_suite.runtime.evaluation.camera import Camera
from rl_suite.runtime.evaluation.lineup import Lineup
from rl_suite.runtime.job import EVALUATOR
from rl_suite.runtime.seeding import borrowed_globals, random_stream
from rl_suite.schemas.envs import EnvSettings
from rl_suite.schemas.run import Config, EvalSettings
from rl_suite.specs import Arrays, Episode, TimeStep
from rl_suite.tracking.phrases import counted

if TYPE_CHECKING:
    from rl_suite.algorithms.base import Algorithm

log = logging.getLogger(__name__)


def play_episodes(
    algorithm: Any,
    env_settings: EnvSettings,
    settings: EvalSettings,
    seed: int,
    threads: int = 1,
    folder: Path | None = None,
    abandon: Callable[[], bool] = lambda: False,
    trust: bool = False,
    endings: list[Arrays] | None = None,
    on_step: Callable[[TimeStep, np.ndarray], None] = lambda step, counts: None,
) -> list[Episode]:
    """`settings.episodes` episodes, the same for the same seed. An empty list if abandoned.

    Each environment owes a fixed number: taking the first to end would favour short episodes.
    Each episode's last observation is added to `endings`. `on_step` also gets flags for the
    environments whose present episode counts.
    """
    rng = random_stream(seed, EVALUATOR)
    num_envs = min(settings.episodes, env_settings.evaluation_batch)
    owed = np.bincount(np.arange(settings.episodes) % num_envs)
    seats = describe_env(env_settings).seats if algorithm.spec.agents else 1
    rows, episodes = num_envs * seats, []
    with (
        borrowed_globals(rng),
        closing(
            make_env(env_settings, rows, rng, threads, settings.step_cap, folder, algorithm.spec)
        ) as env,
    ):
        observation, first = env.start(), np.ones(rows, bool)
        lineup = Lineup(algorithm, env.spec, rows, settings, rng, trust)
        while owed.any():
            if abandon():
                return []
            step = env.step(lineup.act(observation, first, env.acting))
            on_step(step, owed > 0)
            observation, first = step.observation, step.first
            for episode in filter(None, map(lineup.judged, step.episodes)):
                if owed[episode.env]:
                    owed[episode.env] -= 1
                    episodes.append(episode)
                    if endings is not None:
                        endings.append(
                            {k: v[episode.env] for k, v in step.last_observation.items()}
                        )
        env.faults.require_a_minority()
        if count := env.faults.left_out:
            log.warning(
                "%s of this evaluation had numbers that are not finite, such as %s. Such a "
                "reward counts as 0.",
                counted(count, "step"),
                env.faults.cause,
            )
    return episodes


def film(
    path: Path,
    algorithm: "Algorithm",
    env_settings: EnvSettings,
    config: Config,
    abandon: Callable[[], bool] = lambda: False,
    trust: bool = False,
) -> bool:
    """Saves an episode of its own. False if `eval.video_steps` cut that short."""

    def frames() -> Iterator[np.ndarray]:
        for frame in islice(episode, config.eval.video_steps + 1):
            yield frame
            if abandon():
                return

    with closing(Camera(env_settings, config, algorithm.spec)) as camera:
        episode = camera.episode(algorithm, trust)
        save_video(path, frames(), camera.frames_per_second)
        return next(episode, None) is None


def summarize(episodes: list[Episode]) -> dict[str, float]:
    """The mean of the score, the length and each logged `info` key, and the score's spread.

    Where only some episodes have a key, `KEY_given` is their share.
    """
    scores = np.array([episode.score for episode in episodes])
    keys = sorted({key for episode in episodes for key in episode.info})
    given = {key: [e.info[key] for e in episodes if key in e.info] for key in keys}
    means = {key: fmean(values) for key, values in given.items()}
    some = {key: len(values) / len(episodes) for key, values in given.items()}
    shares = {f"{key}_given": share for key, share in some.items() if share < 1}
    return (
        means
        | shares
        | {
            "return": float(scores.mean()),
            "return_std": float(scores.std()),
            "length": fmean(episode.length for episode in episodes),
            "episodes": len(episodes),
        }
    )
