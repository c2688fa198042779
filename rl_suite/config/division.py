"""Settles how a run's work is divided, so that the stored config says just what happens."""

import functools
import logging
import math
from collections.abc import Mapping
from typing import Any

from rl_suite.config.step_timing import time_a_step
from rl_suite.envs.base import env_class
from rl_suite.errors import Refusal
from rl_suite.runtime.sizing import threaded_workers, useful_workers
from rl_suite.schemas.algos import TDLeafSettings
from rl_suite.schemas.envs import MAX_BATCH, MAX_ENVS, AtariSettings, GymSettings
from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec

log = logging.getLogger(__name__)

QUICKEST_STEP_SECONDS = 1e-5
"""With the agent's choice of the action."""

LEARNING_SECONDS = 2e-6
"""The least that a learner takes over a step. A batch's own may take far less."""

PLY_SECONDS, BRANCHING = 2.5e-5, 6
"""A move by a search of one ply, and what each further ply multiplies that by."""

SPARSE = ("cells", "relative")
"""The inputs with which a search is that quick."""


def divide_work(
    config: Config, spec: EnvSpec, given: Mapping[str, Any], choose_workers: bool
) -> Config:
    """The config as it will run.

    Args:
        given: the command's own keys, none of which may be overruled.
        choose_workers: `cluster.workers` is only the most that there are cores for.
    """
    algo = config.algo
    if isinstance(algo, TDLeafSettings) and algo.aggregate and algo.total_envs > algo.aggregate:
        if "algo.total_envs" in given:
            raise Refusal(
                "algo.total_envs would have no effect, since no more games are played than "
                "algo.aggregate."
            )
        config = _changed(config, "algo", total_envs=algo.aggregate)  # more would only go stale
    if "algo.publish_every" in given and getattr(algo, "asynchronous", False):
        raise Refusal("algo.publish_every would have no effect, since there is no learner.")
    if choose_workers and not config.cluster.in_process:
        config = _changed(config, "cluster", workers=_useful_workers(config, spec))
    if spec.agents:
        config = _in_whole_games(config, spec.seats, given)
    most = MAX_BATCH if env_class(config.env).is_one_batch else MAX_ENVS
    if config.algo.total_envs > most * config.cluster.workers:
        raise Refusal(
            f"algo.total_envs={config.algo.total_envs} is more than {most:,} for each worker."
        )
    return config


def _in_whole_games(config: Config, seats: int, given: Mapping[str, Any]) -> Config:
    """Each agent counts as an environment, so their count is rounded up, and games not split."""
    games = math.ceil(config.algo.total_envs / seats)
    if config.algo.total_envs % seats and "algo.total_envs" in given:
        raise Refusal(
            f"algo.total_envs counts agents, and a game has {seats}. Try {games * seats}."
        )
    if seats > 1 and games < config.cluster.workers:
        if given.keys() & {"cluster", "cluster.workers"}:
            log.warning("There are %d games, so no more workers start. See algo.total_envs.", games)
        if config.cluster.by_hand or games < config.cluster.nodes:
            raise Refusal(f"{games} games are too few for those hosts. Raise algo.total_envs.")
        config = _changed(config, "cluster", workers=games)
    return _changed(config, "algo", total_envs=games * seats)


def _useful_workers(config: Config, spec: EnvSpec) -> int:
    """Times the environment only if the answer depends on it. Only vectors can be that cheap."""
    workers = functools.partial(useful_workers, config, config.cluster.workers)
    most, env = workers(math.inf), config.env
    if env_class(env).is_one_batch and most > 1 and "learner" in config.algo.roles(1):
        assert isinstance(env, GymSettings)
        seconds = min(time_a_step(env), 1)
        most = min(workers(seconds + QUICKEST_STEP_SECONDS), math.ceil(seconds / LEARNING_SECONDS))
    elif workers(QUICKEST_STEP_SECONDS) < most and isinstance(env, GymSettings) and not spec.images:
        most = workers(QUICKEST_STEP_SECONDS + time_a_step(env))
    elif (
        isinstance(config.algo, TDLeafSettings) and getattr(config.network, "inputs", "") in SPARSE
    ):
        most = workers(PLY_SECONDS * BRANCHING ** max(config.algo.depth - 1, 0))
    if isinstance(env, AtariSettings):
        most = threaded_workers(most, config.algo.total_envs)
    return max(most, config.cluster.nodes)


def _changed(config: Config, section: str, **changes: int) -> Config:
    return config.model_copy(update={section: getattr(config, section).model_copy(update=changes)})
