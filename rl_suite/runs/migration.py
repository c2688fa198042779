"""Brings what earlier releases stored into today's form. No other module knows of them.

Format 1 differs from format 2 in four ways:
- Its sizes could count per worker, and PPO and the replay algorithms had further forms.
- Its checkpoints do not name their weights, so only the number of those can be checked.
- They lack the weights that no gradient moves, which are still as the run's seed made them.
- Each trainer kept the state of its whitening, which now lies beside the weights.

A config is migrated whenever it is read. Only a resume rewrites a run's files.
"""

import copy
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rl_suite.runs.archives import Damaged, read_archive, write_archive

FORMAT = 2
"""The version of the run directory's layout, and of its checkpoints."""

READABLE = range(1, FORMAT + 1)

_MOVED = {
    "rl_suite.envs.games.SelfPlay": "rl_suite.games.self_play.SelfPlay",
    "rl_suite.envs.chess.ChessSelfPlay": "rl_suite.games.chess_self_play.ChessSelfPlay",
}

_ON_POLICY = {"gae_lambda", "anneal_lr", "anneal_entropy", "value_weight", "normalize_advantages"}
_REPLAY = {"exchange_every", "updates_per_step"}
_TRUNK = {"subtract_background", "separate_value"}
"""Keys by which a section of each kind is known, whichever subclass of its schema it names."""

_GONE = ("env.num_envs", "algo.default_num_envs", "algo.exchange_every", "algo.gradients_by")


def migrate_config(stored: dict[str, Any]) -> dict[str, Any]:
    if not _has_format_1(stored):
        return stored
    values = copy.deepcopy(stored)
    env, algo = values["env"], values["algo"]
    env["_target_"] = _MOVED.get(env.get("_target_"), env.get("_target_"))
    if env.get("_schema_") == "rl_suite.schemas.envs.GymSettings":  # so that reports group alike
        env |= {"prefer_batch": False, "critic_only": []}
    if env.keys() >= {"brush_sizes", "greys"}:
        env["eyedropper"] = False
    algo.pop("default_num_envs", None)
    workers = values.get("cluster", {}).get("workers") or 1
    if each := env.pop("num_envs"):
        algo["total_envs"] = each * workers
    if algo.keys() >= _ON_POLICY and not (_is_ppo(algo) or "queue_batches" in algo):
        algo["envs_per_update"] = algo.get("envs_per_update") or -(-algo["total_envs"] // workers)
    if _is_ppo(algo):
        parts, size = algo.pop("aggregate"), algo.pop("batch_size")
        algo.pop("gradients_by", None)
        if size:
            size = min(size, each * algo["unroll"]) * (workers if parts == "all" else parts)
            algo["minibatch_size"] = min(size, 65536)
    if algo.keys() >= _ON_POLICY or algo.keys() >= _REPLAY:
        algo |= {"lr_schedule": "linear", "lr_warmup": 0.0, "normalize_returns": False} | algo
    if algo.keys() >= _REPLAY:
        algo["asynchronous"] = algo.pop("exchange_every") == 1
    if values["network"].keys() >= _TRUNK:
        values["network"] = {"gru": 0, "scale_floats": False} | values["network"]
    return values


def migrate_command(words: list[str]) -> list[str]:
    """Those that a stored population was started with, and that can still be given."""
    gone = (*_GONE, *("algo.batch_size", "algo.aggregate") * ("algo=ppo" in words))
    return [word for word in words if word.partition("=")[0] not in gone]


def change_of_form(stored: dict[str, Any]) -> str | None:
    """What to tell a user who resumes a run with this config, if it will train differently."""
    if not _has_format_1(stored):
        return None
    algo, changes = migrate_config(stored)["algo"], []
    if stored["env"]["num_envs"]:
        changes.append(f"its sizes are totals, with algo.total_envs={algo['total_envs']}")
    was = stored["algo"]
    if (
        was.get("gradients_by") != "learner"
        if _is_ppo(was)
        else (was.get("exchange_every") or 1) > 1
    ):
        changes.append("actors feed one learner, which takes over from its workers")
    return f"From now on {', and '.join(changes)}." if changes else None


def migrate_private_files(folder: Path, roles: Container[str]) -> None:
    """For a run that now has these roles. Repeating this completes it, wherever it was cut off."""
    for path in sorted(folder.glob("worker-*.npz")):
        with suppress(Damaged):  # its process will say so
            columns = read_archive(path, only={"terminated", "env"})[1]
            if columns.keys() == {"terminated"}:  # such a replay's steps stand alone
                header, arrays = read_archive(path)
                flags = np.zeros_like(columns["terminated"])
                write_archive(
                    path, header, arrays | {"env": flags - np.int32(1), "truncated": flags}
                )
            if "worker" not in roles:  # several learners' replays are then joined
                heir = "learner" if columns else "actor"
                path.rename(path.with_name(path.name.replace("worker", heir)))


def private_whitening(folder: Path) -> dict[str, np.ndarray]:
    """That of the first worker or of the learner, as values of the shared `agent`."""
    values: dict[str, list[np.ndarray]] = defaultdict(list)
    for path in [*folder.glob("worker-0.npz"), *folder.glob("learner-0.npz")]:
        with suppress(Damaged):
            for key, array in read_archive(path)[1].items():
                network, _, place = key.partition("role/whitening.")[2].partition("/")
                if place == "count":
                    values["whitened"] = [array]
                elif place:
                    values[f"{network}.covariances"].append(array[0].ravel())
                    values[f"{network}.factors"].append(array[1].ravel())
    return {key: np.concatenate(each) if each[0].ndim else each[0] for key, each in values.items()}


def _has_format_1(values: dict[str, Any]) -> bool:
    sections = [values[name] for name in ("env", "algo", "network")]
    return all(isinstance(each, dict) for each in sections) and "num_envs" in values["env"]


def _is_ppo(algo: dict[str, Any]) -> bool:
    """Or a user's subclass of it."""
    return {"clip", "epochs", "batch_size", "aggregate"} <= algo.keys()
