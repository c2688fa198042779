"""Translates between Gymnasium's spaces and the suite's dictionaries of arrays."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from rl_suite.errors import Refusal, RunError
from rl_suite.specs import MASK, VECTOR, ActionSpec, Arrays, ArraySpec, Continuous, Discrete

Path: TypeAlias = tuple[str | int, ...]

SMALLEST_IMAGE = 16
"""A grid with a shorter side is read as a vector: the usual convolutions would not fit it."""

BOUNDLESS = 1e30
"""A bound beyond this, such as the largest float32, is a way of writing that there is none."""

_LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class ObservationCodec:
    """Keeps each image apart, channels last, and flattens the rest into one float32 vector.

    That ends in so many zeros of `padding`, for the caller to fill in. Before those come the parts
    that are `critic_only`.
    """

    def __init__(
        self, space: spaces.Space, padding: int = 0, critic_only: Sequence[str] = ()
    ) -> None:
        self.padding, self.critic_only = padding, critic_only
        keys = [*map(str, space.keys())] if isinstance(space, spaces.Dict) else []
        if unknown := [key for key in critic_only if key not in keys or key == MASK]:
            raise Refusal(
                f"env.critic_only names {unknown[0]!r}. It takes keys of a Dict observation, other "
                f"than {MASK}, and this one has {', '.join(keys) or 'none'}."
            )
        if critic_only and {*keys} <= {*critic_only}:
            raise Refusal("env.critic_only leaves the policy nothing to see.")
        self._read(space)

    def arrange(self, lines: Sequence[str]) -> None:
        """Takes the parts in the order of these lines, which `explained` gave."""
        self._read(_arranged(self.space, {line: rank for rank, line in enumerate(lines)}, ()))

    def _read(self, space: spaces.Space) -> None:
        self.space = space
        self.images: dict[str, Path] = {}
        self.flat: list[tuple[Path, spaces.Space]] = []
        self.spec: dict[str, ArraySpec] = {}
        for path, leaf in leaves_of(space, "observation"):
            if _is_image(leaf) and self._is_hidden(path):
                raise Refusal(f"env.critic_only takes no image, and {path[0]!r} has one.")
            if _is_image(leaf):
                name = ".".join(map(str, ("image", *path)))
                shape = channels_last(np.empty((1, *leaf.shape))).shape[1:]
                self.images[name] = path
                self.spec[name] = ArraySpec(shape, "uint8" if is_bytes(leaf) else "float32")
            else:
                self.flat.append((path, leaf))
        self.flat.sort(key=lambda part: self._is_hidden(part[0]))
        self.hidden = sum(int(spaces.flatdim(x)) for path, x in self.flat if self._is_hidden(path))
        if size := sum(spaces.flatdim(leaf) for _, leaf in self.flat) + self.padding:
            self.spec[VECTOR] = ArraySpec((int(size),), "float32")

    def _is_hidden(self, path: Path) -> bool:
        return bool(path) and str(path[0]) in self.critic_only

    def for_policy(self) -> "ObservationCodec":
        """One that asks for nothing that is `critic_only`, and gives zeros in its place."""
        if not (self.critic_only and isinstance(self.space, spaces.Dict)):
            return self
        shown = [(key, part) for key, part in self.space.items() if not self._is_hidden((key,))]
        return ObservationCodec(spaces.Dict(shown), self.hidden)

    def batch_size(self, observation: Any) -> int | None:
        """None for one environment's observation, and else how many are stacked in it."""
        path, leaf = next(leaves_of(self.space, "observation"))
        shape = np.shape(at(observation, path))
        return shape[0] if len(shape) > len(leaf.shape) else None

    def encode(self, observations: Sequence[Any]) -> Arrays:
        """One batch, in new arrays, from each environment's own observation."""
        return self._encode(lambda path: [at(one, path) for one in observations], len(observations))

    def encode_batch(self, batch: Any, count: int) -> Arrays:
        """The same, from arrays of [count, ...] that are nested as one observation is."""
        found = self._encode(lambda path: at(batch, path), count)
        if any(found[name].shape != (count, *part.shape) for name, part in self.spec.items()):
            raise ValueError("It has another shape")
        return found

    def _encode(self, values: Callable[[Path], Any], count: int) -> Arrays:
        batch = {
            name: channels_last(np.array(values(path), self.spec[name].dtype))
            for name, path in self.images.items()
        }
        if VECTOR in self.spec:
            columns = [_flatten(leaf, values(path)) for path, leaf in self.flat]
            if self.padding:
                columns.append(np.zeros((count, self.padding), np.float32))
            batch[VECTOR] = columns[0] if len(columns) == 1 else np.concatenate(columns, axis=1)
        return batch


class ActionCodec:
    """Gathers all choices under `discrete` and all real numbers under `continuous`.

    With `rescale`, the policy acts in [-1, 1] wherever both bounds are finite.
    """

    def __init__(self, space: spaces.Space, rescale: bool) -> None:
        self.space = space
        self.leaves = list(leaves_of(space, "action"))
        self._choices = [(p, choice_ranges(leaf)) for p, leaf in self.leaves if is_choice(leaf)]
        self.starts = np.array([s for _, ranges in self._choices for s in ranges[0]], np.int64)
        boxes = [leaf for _, leaf in self.leaves if not is_choice(leaf)]
        self.low = np.array([bound for box in boxes for bound in box.low.flat], float)
        self.high = np.array([bound for box in boxes for bound in box.high.flat], float)
        self.low[self.low < -BOUNDLESS], self.high[self.high > BOUNDLESS] = -np.inf, np.inf
        self._scaled = scaled = np.isfinite(self.low) & np.isfinite(self.high) & rescale
        self.keep_within(self.low, self.high)
        self.has_read_mask = False
        self.on_first_mask: Callable[[], None] = lambda: None

        self.spec: ActionSpec = {}
        sizes = tuple(int(size) for _, ranges in self._choices for size in ranges[1])
        self.num_logits = sum(sizes)
        if sizes:
            self.spec["discrete"] = Discrete(sizes)
        if boxes:
            self.spec["continuous"] = Continuous(
                tuple(np.where(scaled, -1.0, self.low).tolist()),
                tuple(np.where(scaled, 1.0, self.high).tolist()),
            )

    def keep_within(self, low: np.ndarray, high: np.ndarray) -> None:
        """Maps the policy's range to these bounds. Actions stay within the space's own as well."""
        self.low, self.high = np.maximum(self.low, low), np.minimum(self.high, high)
        low, high = np.where(self._scaled, low, -1), np.where(self._scaled, high, 1)
        self.middle, self.radius = (high + low) / 2, (high - low) / 2

    def logits_by_path(self) -> dict[Path, int]:
        return {path: int(sum(ranges[1])) for path, ranges in self._choices}

    def decode(self, action: Arrays) -> list[Any]:
        """Each environment's own action, inside its space."""
        values = {
            path: array.tolist() if isinstance(leaf, spaces.Discrete) else list(array)
            for (path, leaf), array in zip(self.leaves, self._decoded(action).values(), strict=True)
        }
        return assemble(self.space, values, ())

    def decode_batch(self, action: Arrays) -> Any:
        """The same, as arrays of [environments, ...] that are nested as one action is."""
        return nested_as(self.space, self._decoded(action), ())

    def _decoded(self, action: Arrays) -> dict[Path, np.ndarray]:
        rest = {}
        if "discrete" in action:
            rest[True] = action["discrete"] + self.starts
        if "continuous" in action:
            real = self.middle + self.radius * action["continuous"]
            rest[False] = real.clip(self.low, self.high)
        values = {}
        for path, leaf in self.leaves:
            kind, size = is_choice(leaf), math.prod(leaf.shape)
            columns, rest[kind] = rest[kind][:, :size], rest[kind][:, size:]
            values[path] = columns.reshape(-1, *leaf.shape).astype(leaf.dtype)
        return values

    def encode(self, actions: Sequence[Any]) -> Arrays:
        """The inverse of `decode`."""
        return self._encode(lambda path: [at(one, path) for one in actions], len(actions))

    def encode_batch(self, batch: Any, count: int) -> Arrays:
        return self._encode(lambda path: at(batch, path), count)

    def _encode(self, values: Callable[[Path], Any], count: int) -> Arrays:
        columns: dict[bool, list[np.ndarray]] = {True: [], False: []}
        for path, leaf in self.leaves:
            columns[is_choice(leaf)].append(
                np.reshape(values(path), (count, math.prod(leaf.shape)))
            )
        action = {}
        if isinstance(choices := self.spec.get("discrete"), Discrete):
            action["discrete"] = (np.hstack(columns[True]) - self.starts).astype(np.int32)
            if ((action["discrete"] < 0) | (action["discrete"] >= choices.sizes)).any():
                raise ValueError("it is not one of the choices")
        if columns[False]:
            real = (np.hstack(columns[False]) - self.middle) / np.where(self.radius, self.radius, 1)
            action["continuous"] = real.astype(np.float32)
        return action

    def encode_mask(self, mask: Any, source: str = "info['action_mask']") -> np.ndarray:
        """One flag per logit, from a flat array or from masks nested as the space is."""
        if isinstance(mask, Mapping):
            mask = [_mask_at(mask, *each) for each in self.logits_by_path().items()]
        return self._checked(_concatenate(mask).astype(bool), source)

    def encode_masks(self, masks: Any, count: int) -> np.ndarray:
        """The same for a batch, from arrays of [count, ...]."""
        if isinstance(masks, Mapping):
            each = self.logits_by_path().items()
            masks = tuple(_mask_at(masks, path, (count, size)) for path, size in each)
        parts = [np.asarray(part) for part in (masks if isinstance(masks, tuple) else [masks])]
        if parts[0].dtype == object:  # Gymnasium's own batches stack nothing but arrays
            return np.array([self.encode_mask({} if one is None else one) for one in parts[0]])
        if any(part.shape[:1] != (count,) for part in parts):
            raise RunError(f"A batch's action_mask needs a row for each of {count} environments.")
        flags = np.hstack([part.reshape(count, -1) for part in parts]).astype(bool)
        return self._checked(flags, "info['action_mask']")

    def _checked(self, flags: np.ndarray, source: str) -> np.ndarray:
        if (count := flags.shape[-1]) != self.num_logits:
            raise ValueError(
                f"{source} has {count} flags, but {self.space} has {self.num_logits} choices."
            )
        if not self.has_read_mask:
            self.has_read_mask = True
            self.on_first_mask()
        return flags


def explained(space: spaces.Space, what: str, path: Path = ()) -> tuple[str, ...]:
    """A line for each part, of all that its reading depends on. Runs store and compare these."""
    return tuple(
        f"{what}{''.join(f'[{str(key)!r}]' for key in own)} as {_reading(leaf, what)}"
        for own, leaf in leaves_of(space, what, path)
    )


def _reading(leaf: Any, what: str) -> str:
    is_counted = isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete)
    if is_counted or (what == "action" and is_choice(leaf)):
        each = [
            f"{start} to {start + size - 1}"
            for start, size in zip(*choice_ranges(leaf), strict=True)
        ]
        if len(each) > 1 and len({*each}) == 1:
            return f"{len(each)} choices from {each[0]}"
        return f"a choice from {' and from '.join(each)}"
    unit = "bytes" if is_bytes(leaf) else "numbers"
    if what == "observation" and _is_image(leaf):
        return f"an image of {unit}"
    return f"{unit} {[side for side in map(int, leaf.shape) if side > 1] or [1]}"


def _arranged(space: spaces.Space, ranks: Mapping[str, int], path: Path) -> spaces.Space:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return space
    parts = {key: _arranged(child, ranks, (*path, key)) for key, child in _children(space)}
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(parts.values())

    def rank(key: Any) -> list[int]:
        return [ranks[line] for line in explained(parts[key], "observation", (*path, key))]

    return spaces.Dict([(key, parts[key]) for key in sorted(parts, key=rank)])


def leaves_of(space: spaces.Space, what: str, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, child in _children(space):
            yield from leaves_of(child, what, (*path, key))
    elif isinstance(space, _LEAVES):
        yield path, space
    else:
        raise Refusal(
            f"The {what} space holds a {type(space).__name__}. Only Box, Discrete, MultiDiscrete "
            "and MultiBinary work, alone or in a Dict or Tuple; env.wrappers can convert others."
        )


def _children(space: spaces.Dict | spaces.Tuple) -> list[tuple[Any, spaces.Space]]:
    return list(space.items() if isinstance(space, spaces.Dict) else enumerate(space))


def assemble(space: spaces.Space, values: dict[Path, list[Any]], path: Path) -> list[Any]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return values[path]
    columns = (assemble(child, values, (*path, key)) for key, child in _children(space))
    rows = zip(*columns, strict=True)
    if isinstance(space, spaces.Dict):
        return [dict(zip(space.keys(), row, strict=True)) for row in rows]
    return list(rows)


def nested_as(space: spaces.Space, values: dict[Path, Any], path: Path) -> Any:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return values[path]
    parts = {key: nested_as(child, values, (*path, key)) for key, child in _children(space)}
    return parts if isinstance(space, spaces.Dict) else tuple(parts.values())


def at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def _mask_at(masks: Mapping[str, Any], path: Path, size: Any) -> Any:
    try:
        mask = at(masks, path)
    except KeyError:
        mask = None
    return np.ones(size, bool) if mask is None else mask


def _concatenate(nested: Any) -> np.ndarray:
    if isinstance(nested, list | tuple):
        return np.concatenate([_concatenate(part) for part in nested])
    return np.ravel(nested)


def is_bytes(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.high.max() == 255


def _is_image(space: spaces.Space) -> bool:
    if not isinstance(space, spaces.Box) or not 2 <= len(space.shape) <= 4:
        return False
    if len(space.shape) == 2 and not is_bytes(space):
        return False
    return min(channels_last(np.empty((1, *space.shape))).shape[1:3]) >= SMALLEST_IMAGE


def channels_last(images: np.ndarray) -> np.ndarray:
    """[N, H, W, C] from [N, H, W], [N, C, H, W], [N, H, W, C] or stacked [N, K, H, W, C]."""
    if images.ndim == 3:
        return images[..., None]
    if images.ndim == 5:
        return np.concatenate(list(images.swapaxes(0, 1)), axis=-1)
    if images.shape[1] < min(images.shape[2:]):
        return np.ascontiguousarray(np.moveaxis(images, 1, -1))
    return images


def _flatten(space: spaces.Space, values: Any) -> np.ndarray:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        first, count = choice_ranges(space)
        each = values if isinstance(values, np.ndarray) else [np.ravel(one) for one in values]
        offsets = np.reshape(each, (len(values), len(count))) - first
        if ((offsets < 0) | (offsets >= count)).any():  # it would mark another's place
            raise ValueError("It is not one of the choices")
        flags = np.zeros((len(values), count.sum()), np.float32)
        np.put_along_axis(flags, (offsets + count.cumsum() - count).astype(int), 1, axis=1)
        return flags
    flat = np.array(values, np.float32, order="C").reshape(len(values), -1)
    return flat / 255 if is_bytes(space) else flat


def is_choice(space: spaces.Space) -> bool:
    return not (isinstance(space, spaces.Box) and space.dtype.kind == "f")


def choice_ranges(space: Any) -> tuple[np.ndarray, np.ndarray]:
    """The first value and the number of values of each choice in `space`."""
    if isinstance(space, spaces.Discrete):
        return np.array([space.start]), np.array([space.n])
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel(), space.nvec.ravel()
    if isinstance(space, spaces.MultiBinary):
        count = int(np.prod(space.shape))
        return np.zeros(count, int), np.full(count, 2)
    if not space.is_bounded():
        raise Refusal(f"The action space {space} holds whole numbers, so it needs bounds.")
    low = space.low.ravel().astype(np.int64)
    return low, space.high.ravel().astype(np.int64) - low + 1
