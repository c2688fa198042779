"""Experience replay: a ring of steps, each linked to the next of its episode."""

from typing import Any, NamedTuple

import numpy as np

from rl_suite.data.frames import Frames
from rl_suite.data.selectors import Selector, Uniform
from rl_suite.envs.step_info import EXACT
from rl_suite.specs import Arrays, nested, part_of

LOADED_AT_ONCE = 4096


class Transitions(NamedTuple):
    """A batch of steps. `next_observation` is where the action led, even at an episode's end."""

    observation: Arrays
    action: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    next_observation: Arrays

    @classmethod
    def of(cls, columns: Arrays) -> "Transitions":
        before, after = (part_of(columns, key) for key in ("observation", "next_observation"))
        return cls(before, columns["action"], columns["reward"], columns["terminated"], after)

    def columns(self) -> Arrays:
        """As one flat dictionary, which `of` takes back."""
        fields = self._asdict()
        observations = {key: fields.pop(key) for key in ("observation", "next_observation")}
        return nested(**observations) | fields


class Sequences(NamedTuple):
    """Consecutive steps of one episode each, along the last of the leading axes."""

    steps: Transitions
    """Images are still the replay's numbers for them, which `Replay.pixels` takes."""
    valid: np.ndarray
    """False past the episode's end or its newest step. The last valid step is repeated there."""
    truncated: np.ndarray
    """Where a limit ended the episode."""
    keys: np.ndarray
    """Of each sequence's first step, for `Replay.update` and `Replay.later`."""
    probabilities: np.ndarray
    """With which each was drawn."""


class Replay:
    """A ring of fixed size, allocated at the start, that overwrites its oldest steps.

    An observation is stored once. A step finds the one that it led to in the next step of its
    environment, or, if there is none, in a table of loose ends.

    Args:
        example: any batch, for the shapes and types. Parts that its `next_observation` lacks are
            stored with their own step alone. Its first row stands in for any that a state lacks.
        frames: whether stacked images share their frames. A saved state is then more than rows.
        episodes: whether it keeps the lists that `later` needs.
    """

    def __init__(
        self,
        capacity: int,
        example: Transitions,
        selector: Selector | None = None,
        frames: bool = False,
        episodes: bool = False,
    ) -> None:
        self.capacity, self._selector = capacity, selector or Uniform()
        self._frames = {
            key: Frames(capacity, array)
            for key, array in example.next_observation.items()
            if frames and array.ndim == 4 and array.dtype == np.uint8
        }
        slots = {
            key: np.zeros((1, example.observation[key].shape[-1]), np.int32) for key in self._frames
        }
        example = example._replace(
            observation=example.observation | slots,
            next_observation=example.next_observation | slots,
        )
        self._episodes = _Episodes(capacity) if episodes else None
        blank = example.columns() | {"truncated": np.zeros(0, bool), "env": np.zeros(0, np.int32)}
        self._stand_ins = blank | {"truncated": np.zeros(1, bool), "env": np.full(1, -1)}
        self._columns = {
            key: np.zeros((capacity, *array.shape[1:]), array.dtype)
            for key, array in blank.items()
            if not key.startswith("next_observation/")
        }
        self._observations = {
            key: self._columns[f"observation/{key}"] for key in example.next_observation
        }
        self._next = np.zeros(capacity, int)
        """The row of the following step, or ~slot for a slot of the loose ends."""
        self._ends = _LooseEnds(example.next_observation)
        self._latest = np.zeros(0, int)
        """By environment, the key of its newest step. A key is the count of earlier steps."""
        self._added = self._oldest = 0

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def add(
        self, batch: Transitions, env: np.ndarray | None = None, truncated: np.ndarray | None = None
    ) -> int:
        """Returns how many were left out for holding NaN, which would spoil every later sample.

        Args:
            env: which environment took each step, with each one's steps in order. None is one step
                of environments 0, 1 and so on.
        """
        count = len(batch.reward)
        columns = batch.columns() | {
            "env": np.arange(count) if env is None else env,
            "truncated": np.zeros(count, bool) if truncated is None else truncated,
        }
        finite = np.ones(count, bool)
        for key, array in columns.items():
            if array.dtype.kind == "f" and EXACT not in key:  # which may never be read
                finite &= np.isfinite(array).all(axis=tuple(range(1, array.ndim)))
        columns = columns if finite.all() else {k: a[finite] for k, a in columns.items()}
        self._write(self._with_slots(columns))
        return int((~finite).sum())

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Transitions:
        """Single steps, in arrays whose leading axes are `shape`."""
        return self.pixels(self._read(self._selector.draw(shape, len(self), rng)[0]))

    def sample_sequences(
        self, shape: tuple[int, ...], length: int, rng: np.random.Generator
    ) -> Sequences:
        """The `length` steps from each drawn one on, in arrays of [*shape, length, ...]."""
        first, probabilities = self._selector.draw(shape, len(self), rng)
        rows, valid = [first], [np.ones(shape, bool)]
        for _ in range(length - 1):
            following = self._next[rows[-1]]
            valid.append(following >= 0)
            rows.append(np.where(valid[-1], following, rows[-1]))
        steps = np.stack(rows, axis=-1)
        keys = self._added - 1 - (self._added - 1 - first) % self.capacity
        truncated = self._columns["truncated"][steps]
        return Sequences(self._read(steps), np.stack(valid, -1), truncated, keys, probabilities)

    def pixels(self, steps: Transitions) -> Transitions:
        """With images in place of their numbers, which hold until the next `add`."""
        before, after = (
            seen | {key: frames.images(seen[key]) for key, frames in self._frames.items()}
            for seen in (steps.observation, steps.next_observation)
        )
        return steps._replace(observation=before, next_observation=after)

    def later(self, keys: np.ndarray, shares: np.ndarray) -> Arrays:
        """For each step, where the one so far through the rest of its episode led.

        A share of 0 is the step itself, and 1 is the episode's last or newest. Parts that
        only a step's own observation has come too.
        """
        assert self._episodes
        rows = self._episodes.later(keys % self.capacity, shares)
        seen = part_of(self._columns, "observation")
        own = {key: seen[key].take(rows, 0) for key in seen.keys() - self._observations.keys()}
        return own | self._led_to(rows)

    def endings(self, steps: int) -> np.ndarray:
        """Whether each episode that ended within so many of the latest steps terminated."""
        rows = np.arange(self._added - min(steps, len(self)), self._added) % self.capacity
        terminated = self._columns["terminated"][rows]
        return terminated[terminated | self._columns["truncated"][rows]]

    def update(self, keys: np.ndarray, priorities: np.ndarray) -> None:
        """Sets the priorities of those steps that are still held."""
        held = keys >= self._oldest
        self._selector.update(keys[held] % self.capacity, priorities[held])

    def state(self) -> Arrays:
        """Each filled row as it lies, complete in itself, and the count that locates the oldest."""
        rows = np.arange(len(self))
        state = {key: array[: len(self)] for key, array in self._columns.items()}
        if (priorities := self._selector.priorities(len(self))) is not None:
            state["priority"] = priorities
        for key, frames in self._frames.items():
            state |= nested(frames=nested(**{key: frames.state()}))
        return (
            state | nested(next_observation=self._led_to(rows)) | {"added": np.array(self._added)}
        )

    def load(self, state: Arrays) -> None:
        """Fills a new ring from the state of one of any size, keeping the newest steps that fit.

        It takes any frames out of `state`.
        """
        saved = sorted(name for name in state if name.startswith("frames/"))
        for name in saved:
            self._frames[name.removeprefix("frames/").rpartition("/")[0]].load(state.pop(name))
        added, held = int(state["added"]), len(state["reward"])
        self._added = self._oldest = added - held if held == self.capacity else 0
        state = state | {key: self._lacking(key, state) for key in self._columns.keys() - state}
        order = np.roll(np.arange(held), -added)[-self.capacity :]
        names = state.keys() - {"added"}
        for start in range(0, len(order), LOADED_AT_ONCE):
            rows = order[start : start + LOADED_AT_ONCE]
            self._write(self._with_slots({key: state[key][rows] for key in names}))
            if "priority" in state:
                self.update(
                    np.arange(self._added - len(rows), self._added), state["priority"][rows]
                )

    def _lacking(self, key: str, state: Arrays) -> np.ndarray:
        """A column that was not saved: its rounded form if that was, and else its stand-in."""
        shape = (len(state["reward"]), *self._columns[key].shape[1:])
        return np.broadcast_to(state.get(key.replace(EXACT, ""), self._stand_ins[key][:1]), shape)

    def _read(self, rows: np.ndarray) -> Transitions:
        taken = {key: array.take(rows, 0) for key, array in self._columns.items()}
        return Transitions.of(taken | nested(next_observation=self._led_to(rows)))

    def _led_to(self, rows: np.ndarray) -> Arrays:
        following = self._next[rows]
        loose = following < 0
        result = {key: a.take(following, 0, mode="clip") for key, a in self._observations.items()}
        for key, array in result.items():
            array[loose] = self._ends.arrays[key][~following[loose]]
        return result

    def _with_slots(self, columns: Arrays) -> Arrays:
        last = self._added + len(columns["reward"]) - 1
        for key, frames in self._frames.items():
            names = (f"observation/{key}", f"next_observation/{key}")
            before, after = (columns[name] for name in names)
            if before.ndim == 2:  # from a state that was saved with its frames
                frames.hold(before, after, columns["env"], last)
            else:
                slots = frames.keep(before, after, columns["env"], last, self._oldest)
                columns = columns | dict(zip(names, slots, strict=True))
        return columns

    def _write(self, columns: Arrays) -> None:
        count = len(columns["reward"])
        columns = {key: array[-self.capacity :] for key, array in columns.items()}
        self._added += count
        keys = np.arange(self._added - len(columns["reward"]), self._added)
        self._oldest = max(self._oldest, self._added - self.capacity)
        rows = keys % self.capacity
        overwritten = self._next[rows]
        self._ends.release(~overwritten[overwritten < 0])
        for key, array in self._columns.items():
            array[rows] = columns[key]
        self._next[rows] = ~self._ends.keep(part_of(columns, "next_observation"), len(rows))
        before, after = self._link(keys, columns["env"])
        if self._episodes:
            self._episodes.add(rows, before, after)
        self._selector.added(rows)

    def _link(self, keys: np.ndarray, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Joins each new step to its environment's last, if that led to it. Returns those rows.

        It need not have, even within an episode: an actor may have been replaced in between.
        """
        order = np.argsort(envs, kind="stable")
        order = order[envs[order] >= 0]
        own, keys = envs[order], keys[order]
        if (lacking := own.max(initial=0) + 1 - len(self._latest)) > 0:
            self._latest = np.append(self._latest, np.full(lacking, -1))
        earlier = np.where(np.diff(own, prepend=-1), self._latest[own], np.roll(keys, 1))
        np.maximum.at(self._latest, own, keys)
        pairs = np.array([earlier, keys], int)[:, np.argsort(keys)]
        before, after = pairs[:, pairs[0] >= self._oldest] % self.capacity
        joined = ~(self._columns["terminated"][before] | self._columns["truncated"][before])
        for key, array in self._observations.items():
            is_same = self._ends.arrays[key][~self._next[before]] == array[after]
            joined &= is_same.all(axis=tuple(range(1, array.ndim)))
        self._ends.release(~self._next[before[joined]])
        self._next[before[joined]] = after[joined]
        return before[joined], after[joined]


class _Episodes:
    """For each row, the list of its episode's rows and its place there."""

    def __init__(self, capacity: int) -> None:
        self._rows, self._place = np.empty(capacity, object), np.zeros(capacity, int)

    def add(self, rows: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
        earlier = dict(zip(after.tolist(), before.tolist(), strict=True))
        for row in rows.tolist():
            episode: Any = self._rows[earlier[row]] if row in earlier else []
            self._rows[row], self._place[row] = episode, len(episode)
            episode.append(row)

    def later(self, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """A row's successors are newer than it, so none has been overwritten."""
        episodes, place = self._rows[rows.ravel()], self._place[rows.ravel()]
        left = np.fromiter(map(len, episodes), int) - place
        places = place + np.minimum((shares.ravel() * left).astype(int), left - 1)
        return np.fromiter(map(list.__getitem__, episodes, places.tolist()), int).reshape(
            rows.shape
        )


class _LooseEnds:
    """Observations in numbered slots. It grows as needed."""

    def __init__(self, example: Arrays) -> None:
        self.arrays = {key: array[:0] for key, array in example.items()}
        self._size, self._free = 0, list[int]()

    def keep(self, observations: Arrays, count: int) -> np.ndarray:
        """Their slots."""
        if count > len(self._free):
            size = self._size + max(count, self._size // 2)
            self.arrays = {
                key: np.resize(a, (size, *a.shape[1:])) for key, a in self.arrays.items()
            }
            self._free += range(self._size, size)
            self._size = size
        slots = np.array(self._free[len(self._free) - count :], int)
        del self._free[len(self._free) - count :]
        for key, array in self.arrays.items():
            array[slots] = observations[key]
        return slots

    def release(self, slots: np.ndarray) -> None:
        self._free += slots.tolist()
