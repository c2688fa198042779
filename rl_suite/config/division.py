"""Settles how a run's work is divided, so that the stored config says just what happens.

The algorithm's settings are totals over the cluster. A key that counts per worker, where somebody
has set it, takes the place of its total, which is then stored as null.
"""

import logging
import math
from collections.abc import Mapping
from typing import Any

from rl_suite.config.step_timing import time_a_step
from rl_suite.errors import Refusal
from rl_suite.plugins.importing import locate
from rl_suite.runtime.host.gpus import seems_usable
from rl_suite.schemas.algos import AlgoSettings, PPOSettings, ReplaySettings, TDLeafSettings
from rl_suite.schemas.envs import MAX_ENVS, AtariSettings, GymSettings
from rl_suite.schemas.run import Config
from rl_suite.specs import EnvSpec

log = logging.getLogger(__name__)

QUICKEST_STEP_SECONDS = 1e-5
"""With the agent's choice of the action."""

SMALLEST_SHARE = 32
"""The gradient of fewer images takes less time than sending it."""


FEWEST_ATARI_ENVS = 4
"""For an asynchronous worker. With fewer the server is the limit, and threads use cores better."""


def divide_work(
    config: Config,
    spec: EnvSpec,
    given: Mapping[str, Any],
    choose_workers: bool,
    has_started: bool,
) -> Config:
    """The config as it will run.

    Args:
        given: the command's own keys, none of which may be overruled.
        choose_workers: `cluster.workers` is only the most that there are cores for.
        has_started: the algorithm's settings were settled then, and stay.
    """
    if not (has_started or config.env.num_envs) and (each := config.algo.default_num_envs):
        most = each if config.algo.total_envs else config.env.default_batch
        config = _changed(config, "env", {"num_envs": min(each, most)})
    if not (config.env.num_envs or config.algo.total_envs):
        raise Refusal("algo.total_envs needs a value, or else env.num_envs for each worker.")
    asked = config
    if not has_started:
        config = _changed(config, "algo", _set_aside(config))
    if choose_workers and not config.cluster.in_process:
        config = _changed(config, "cluster", {"workers": _useful_workers(config, spec)})
    if spec.agents:
        config = _in_whole_games(config, spec.seats, given)
    if not has_started:
        config = _settled(config, spec)
        config = _in_whole_games(config, spec.seats, given)
        _require_heeded(asked, config, given)
    if (config.algo.total_envs or 0) > MAX_ENVS * config.cluster.workers:
        raise Refusal(
            f"algo.total_envs={config.algo.total_envs} is more than {MAX_ENVS:,} for each worker."
        )
    return config


def _set_aside(config: Config) -> dict[str, Any]:
    """The totals that other settings leave no room for."""
    algo = config.algo
    if config.env.num_envs:
        return dict.fromkeys({"total_envs", "envs_per_update"} & type(algo).model_fields.keys())
    if isinstance(algo, TDLeafSettings) and algo.aggregate and algo.total_envs:
        return {"total_envs": min(algo.total_envs, algo.aggregate)}  # more would only go stale
    return {}


def _in_whole_games(config: Config, seats: int, given: Mapping[str, Any]) -> Config:
    """Each agent counts as an environment, so those counts are rounded up, and games not split."""
    for group, key in (("algo", "total_envs"), ("env", "num_envs")):
        if (count := getattr(getattr(config, group), key) or 0) % seats:
            whole = seats * math.ceil(count / seats)
            if given.get(f"{group}.{key}") == count:
                raise Refusal(f"{group}.{key} counts agents, and a game has {seats}. Try {whole}.")
            config = _changed(config, group, {key: whole})
    games = (config.algo.total_envs or 0) // seats
    if seats > 1 and 0 < games < config.cluster.workers:
        if given.keys() & {"cluster", "cluster.workers"}:
            log.warning("There are %d games, so no more workers start. See algo.total_envs.", games)
        if config.cluster.by_hand or games < config.cluster.nodes:
            raise Refusal(f"{games} games are too few for those hosts. Raise algo.total_envs.")
        config = _changed(config, "cluster", {"workers": games})
    return config


def _useful_workers(config: Config, spec: EnvSpec) -> int:
    """Times the environment only if the answer depends on it. Only vectors can be that cheap."""
    algo, cluster = config.algo, config.cluster
    least, most = (
        algo.employed(max(algo.useful_workers(cluster.workers, seconds), cluster.nodes))
        for seconds in (QUICKEST_STEP_SECONDS, math.inf)
    )
    if least < most and isinstance(config.env, GymSettings) and not spec.images:
        seconds = QUICKEST_STEP_SECONDS + time_a_step(config.env)
        most = min(max(algo.useful_workers(cluster.workers, seconds), least), most)
    if isinstance(config.env, AtariSettings) and getattr(algo, "envs_per_update", None):
        most = min(most, max((algo.total_envs or 0) // FEWEST_ATARI_ENVS, 2))
    return max(most, cluster.nodes)


def _settled(config: Config, spec: EnvSpec) -> Config:
    algo, workers = config.algo, config.algo.employed(config.cluster.workers)
    if _counts_per_worker(algo):
        changes, total = algo.per_worker(workers), algo.total_envs or 0
        each = math.ceil(total / workers)
        if isinstance(algo, PPOSettings):  # enough to fill a minibatch of its own
            each = max(each, min(math.ceil(changes["batch_size"] / algo.unroll), total))
        config = _changed(config, "env", {"num_envs": config.env.num_envs or each})
        return _changed(config, "algo", changes)
    if isinstance(algo, PPOSettings):
        return _changed(config, "algo", {"gradients_by": _ppos_gradients(config, algo, spec)})
    return config


def _counts_per_worker(algo: AlgoSettings) -> bool:
    if isinstance(algo, PPOSettings):
        if not (algo.batch_size or algo.minibatch_size):
            raise Refusal("algo.minibatch_size needs a value.")
        if algo.batch_size or algo.aggregate != "all":
            return True
    if algo.target.startswith("rl_suite.") or not algo.dividing_methods:
        return False
    own = locate(algo.target, object)
    methods = (getattr(own, name, None) for name in algo.dividing_methods)
    return any(method and not method.__module__.startswith("rl_suite.") for method in methods)


def _ppos_gradients(config: Config, algo: PPOSettings, spec: EnvSpec) -> str:
    """A dense network's gradient takes less time than an exchange, and so does any on a GPU."""
    workers = algo.employed(config.cluster.workers)
    count = algo.minibatch_count(algo.envs_in_all(config.env, workers))
    can_split = not config.network.is_recurrent and algo.unroll % count == 0
    if algo.gradients_by == "workers" and not can_split:
        raise Refusal(
            "algo.gradients_by=workers takes equally many steps of each environment into a "
            f"minibatch, so it needs no LSTM, and algo.unroll a multiple of the {count} "
            "minibatches of an epoch. Use algo.gradients_by=learner."
        )
    if algo.gradients_by != "auto":
        return algo.gradients_by
    is_worth_it = spec.images and (algo.minibatch_size or 0) >= SMALLEST_SHARE * workers
    has_gpu = config.device == "gpu" or (config.device == "auto" and seems_usable())
    return "workers" if can_split and is_worth_it and not has_gpu else "learner"


def _require_heeded(asked: Config, config: Config, given: Mapping[str, Any]) -> None:
    algo = config.algo
    keys = ("total_envs", "envs_per_update", "minibatch_size", "gradients_by")
    lost = [key for key in keys if getattr(asked.algo, key, None) != getattr(algo, key, None)]
    if isinstance(algo, ReplaySettings) and algo.exchange_every:
        lost.append("publish_every")
        if given.get("algo.exchange_every", 1) is None:
            raise Refusal(
                f"{algo.target} divides its work itself, so it has no learner. To give it ours, "
                "set dividing_methods = () in a schema of its own."
            )
    for key in lost:
        if given.get(f"algo.{key}") not in (None, "auto"):
            raise Refusal(f"algo.{key} would have no effect, since {_overruling(asked, key)}.")


def _overruling(asked: Config, key: str) -> str:
    algo = asked.algo
    if asked.env.num_envs and key in ("total_envs", "envs_per_update"):
        return "env.num_envs counts environments for each worker. Set env.num_envs=null"
    if isinstance(algo, PPOSettings) and (algo.batch_size or algo.aggregate != "all"):
        return "with algo.batch_size or algo.aggregate each worker has minibatches of its own"
    if isinstance(algo, ReplaySettings) and algo.exchange_every:
        return "with algo.exchange_every there is no learner"
    if algo.target.startswith("rl_suite."):
        return "no more games are played than algo.aggregate"
    return f"{algo.target} divides its work itself. Use the keys that count per worker"


def _changed(config: Config, section: str, changes: Mapping[str, Any]) -> Config:
    return config.model_copy(update={section: getattr(config, section).model_copy(update=changes)})
