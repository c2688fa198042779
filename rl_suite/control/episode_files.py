"""Episodes in an environment's own terms, as `.npz` files and as Minari's data sets.

Both become fields of [steps, ...], named as in docs/reference/files.md. A part of a dictionary or a
tuple is under `FIELD/KEY`.
"""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from gymnasium import spaces

from rl_suite.envs.codecs import Codecs
from rl_suite.envs.decoding import decode_observations
from rl_suite.envs.spaces import at, choice_ranges, is_choice, leaves_of, nested_as
from rl_suite.errors import Refusal, suggest
from rl_suite.specs import MASK, Arrays, Discrete, nested, part_of

MOST_STEPS = 2_000_000
PLAIN = {"rewards": "reward", "terminations": "terminated", "truncations": "truncated"}
SEEN = {"observations": "observation", "next_observations": "next_observation"}
MASKS = "action_masks"


def write_npz(file: IO[bytes], steps: Arrays, codecs: Codecs) -> None:
    fields: dict[str, Any] = {name: steps[key] for name, key in PLAIN.items()}
    for name, key in SEEN.items():
        given = decode_observations(codecs.observations, part_of(steps, key))
        fields |= _flat(name, codecs.observations.space, given)
    actions = codecs.actions.decode_batch(part_of(steps, "action"))
    fields |= _flat("actions", codecs.actions.space, actions)
    if not (masks := steps.get(f"observation/{MASK}", np.ones(0))).all():
        fields[MASKS] = masks
    np.savez_compressed(file, **fields)


def read_npz(path: Path) -> Arrays:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
        is_pickle = "pickle" in str(error).lower() and zipfile.is_zipfile(path)
        cause = "It holds Python objects, and not just arrays" if is_pickle else None
        cause = cause or getattr(error, "strerror", None) or "It is no file of numpy.savez"
        raise Refusal(f"Cannot read {path}. {cause}.") from None


def read_minari(dataset: Any) -> Arrays:
    _require_few(dataset.total_steps)
    episodes = [dict(_fields_of(dataset, episode)) for episode in dataset.iterate_episodes()]
    names = set.intersection(*map(set, episodes)) if episodes else ()
    return {name: np.concatenate([episode[name] for episode in episodes]) for name in names}


def _fields_of(dataset: Any, episode: Any) -> Iterator[tuple[str, np.ndarray]]:
    for name, part in _flat(
        "observations", dataset.observation_space, episode.observations
    ).items():
        yield from ((name, part[:-1]), (f"next_{name}", part[1:]))
    yield from _flat("actions", dataset.action_space, episode.actions).items()
    yield from (("rewards", episode.rewards), ("terminations", episode.terminations))
    yield "truncations", np.arange(len(episode), 0, -1) == 1
    if MASK in (episode.infos or {}):
        yield MASKS, np.asarray(episode.infos[MASK])[: len(episode)]


def _flat(name: str, space: spaces.Space, values: Any) -> Arrays:
    return {_key(name, path): np.asarray(at(values, path)) for path, _ in leaves_of(space, name)}


def _key(name: str, path: tuple[Any, ...]) -> str:
    return "/".join(map(str, (name, *path)))


def _require_few(steps: int) -> None:
    if steps > MOST_STEPS:
        raise Refusal(f"The demonstrations have {steps:,} steps, and the most is {MOST_STEPS:,}.")


class Fields:
    """Checks them against an environment, and gives the steps that a `Tape` would."""

    def __init__(self, fields: Mapping[str, np.ndarray], codecs: Codecs, source: str) -> None:
        self._fields, self._codecs, self._source = dict(fields), codecs, source
        self._count = len(np.atleast_1d(fields.get("rewards", ())))
        self._ends = np.zeros(0, int)
        _require_few(self._count)

    def steps(self) -> Arrays:
        flag, codecs = spaces.MultiBinary(()), self._codecs
        terminated, truncated = (self._take(name, flag) > 0 for name in [*PLAIN][1:])
        if not self._count:
            raise Refusal(f"{self._source} has no steps.")
        truncated[-1] = True
        self._ends = np.flatnonzero(terminated | truncated)
        reward = self._take("rewards", spaces.Box(-np.inf, np.inf, ())).astype(np.float32)
        has_next = any(key.startswith("next_observations") for key in self._fields)
        seen = self._seen("observations")
        if MASKS in self._fields and MASK in seen:
            seen[MASK] &= self._take(MASKS, spaces.MultiBinary(codecs.actions.num_logits)) > 0
        following = np.arange(self._count) + ~(terminated | truncated)
        led_to = {key: array[following] for key, array in seen.items()}
        if has_next:
            given = self._seen("next_observations")
            for key, array in led_to.items():
                array[self._ends] = given[key][self._ends]
        space = codecs.actions.space
        action = codecs.actions.encode_batch(self._nested("actions", space), self._count)
        self._require_allowed(action, seen)
        if self._fields:
            raise Refusal(
                f"{self._source} has the field {min(self._fields)}, which has no use here."
            )
        outcome = {"reward": reward, "terminated": terminated, "truncated": truncated & ~terminated}
        return outcome | nested(
            observation=seen, next_observation=led_to, action=action, advice=action
        )

    def _seen(self, name: str) -> Arrays:
        codecs = self._codecs
        given = self._nested(name, codecs.observations.space)
        seen = codecs.observations.encode_batch(given, self._count)
        if codecs.actions.num_logits:
            seen[MASK] = codecs.observed_batch_masks(given, self._count)
        return seen

    def _nested(self, name: str, space: spaces.Space) -> Any:
        leaves = leaves_of(space, name)
        values = {
            path: self._take(_key(name, path), leaf, name == "actions") for path, leaf in leaves
        }
        return nested_as(space, values, ())

    def _take(self, name: str, leaf: Any, is_action: bool = False) -> np.ndarray:
        if (array := self._fields.pop(name, None)) is None:
            raise Refusal(f"{self._source} lacks the field {name}. {suggest(name, self._fields)}")
        shape, sides = (self._count, *leaf.shape), [n for n in array.shape[1:] if n != 1]
        if array.shape[:1] != shape[:1] or sides != [n for n in leaf.shape if n != 1]:
            raise Refusal(
                f"In {self._source}, {name} has the shape {array.shape}. For {self._count:,} "
                f"rewards and this environment, that should be {shape}."
            )
        if array.dtype.kind not in "biuf":
            raise Refusal(f"In {self._source}, {name} holds {array.dtype}, and not numbers.")
        rows = array.reshape(self._count, int(np.prod(leaf.shape))).astype(np.float32, copy=False)
        self._require(name, rows, np.isfinite(rows), "is not finite")
        if is_choice(leaf) and (is_action or not isinstance(leaf, spaces.Box)):
            first, sizes = choice_ranges(leaf)
            fits = (rows >= first) & (rows < first + sizes) & (rows % 1 == 0)
            self._require(
                name, rows, fits, f"is not in {leaf if leaf.shape or sizes[0] != 2 else '0, 1'}"
            )
        elif is_action:
            slack = 1e-4 * np.maximum(np.abs(rows), 1)
            fits = (rows + slack >= leaf.low.ravel()) & (rows - slack <= leaf.high.ravel())
            self._require(name, rows, fits, f"lies outside {leaf}")
        return array.reshape(shape)

    def _require_allowed(self, action: Arrays, seen: Arrays) -> None:
        if isinstance(part := self._codecs.actions.spec.get("discrete"), Discrete):
            flags = action["discrete"] + np.cumsum([0, *part.sizes[:-1]])
            allowed = np.take_along_axis(seen[MASK], flags, axis=1)
            chosen = action["discrete"] + self._codecs.actions.starts
            self._require("actions", chosen, allowed, "is forbidden by its mask")

    def _require(self, name: str, rows: np.ndarray, fits: np.ndarray, fault: str) -> None:
        if fits.all():
            return
        row, column = np.argwhere(~fits)[0]
        episode = int(np.searchsorted(self._ends, row))
        step = row - (self._ends[episode - 1] + 1 if episode else 0)
        raise Refusal(
            f"In {self._source}, episode {episode}, step {step}: {name} has "
            f"{rows[row, column]:g}, which {fault}. Both count from 0."
        )
