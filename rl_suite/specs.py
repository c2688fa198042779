"""What environments and algorithms agree on: spaces and the time step.

Observations and actions are always dictionaries of arrays whose first axis runs over a
batch of environments.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np

log = logging.getLogger(__name__)

Arrays: TypeAlias = dict[str, np.ndarray]

VECTOR = "vector"
"""The observation key of all that is not an image, flattened to float32."""

MASK = "action_mask"
"""The observation key of the flags, one per logit, that say which choices are allowed."""

MASKED = "masked"
"""The event in a run's metrics that tells of a mask given beside the observation."""

OWN_RETURN = "return/"
"""Followed by an agent's name, the key of its return in an episode's `info`."""


def nested(**parts: Mapping[str, np.ndarray]) -> Arrays:
    """Each part's arrays under `PART/KEY`."""
    return {f"{name}/{key}": array for name, part in parts.items() for key, array in part.items()}


def part_of(whole: Mapping[str, np.ndarray], name: str) -> Arrays:
    """The inverse of `nested`. Empty if there is no such part."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): a for key, a in whole.items() if key.startswith(prefix)}


@dataclass(frozen=True)
class ArraySpec:
    """One part of an observation. Images are [height, width, channels]."""

    shape: tuple[int, ...]
    dtype: str

    @property
    def nbytes(self) -> int:
        return int(np.prod(self.shape)) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Discrete:
    """Independent choices, each from 0 up to its size: int32 [len(sizes)]."""

    sizes: tuple[int, ...]


@dataclass(frozen=True)
class Continuous:
    """Real numbers: float32 [len(low)]. The environment clips them to these bounds."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def radius(self) -> np.ndarray:
        """Half of each range, or 1 where that has no end."""
        return np.nan_to_num(np.subtract(self.high, self.low) / 2, posinf=1)


@dataclass(frozen=True)
class Argument:
    """One of `shape[0]` choices, or a point of a (height, width) grid, numbered y * width + x."""

    name: str
    shape: tuple[int, ...]
    image: str | None = None
    """The observation that a point's grid covers."""

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))


@dataclass(frozen=True)
class Call:
    """A function and then a choice for every argument: int32 [1 + len(arguments)].

    Only the arguments that the function uses count. `MASK` has one flag per function.
    """

    arguments: tuple[Argument, ...]
    uses: tuple[tuple[int, ...], ...]
    """For each function, its indices into `arguments`."""

    @property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.uses), *(argument.size for argument in self.arguments))

    def usage(self) -> np.ndarray:
        """Flags of [functions, 1 + arguments]: which entries of an action count."""
        flags = np.zeros((len(self.uses), len(self.sizes)), bool)
        for function, used in enumerate(self.uses):
            flags[function, [0, *(1 + index for index in used)]] = True
        return flags


@dataclass(frozen=True)
class Move:
    """A move of a two-player game, in the game's own code: int32 [1]. A search finds it."""

    game: str
    """The class that has the rules."""
    summary_size: int
    """How many dense features of a position it offers."""


ActionPart: TypeAlias = Discrete | Continuous | Call | Move
ActionSpec: TypeAlias = dict[str, ActionPart]


@dataclass(frozen=True)
class Agents:
    """Those of one game. Each has a seat, a row of the batch, whether it is there or not."""

    names: tuple[str, ...]
    take_turns: bool
    state_size: int
    """How many numbers at the end of `VECTOR` only a value function may see."""


@dataclass(frozen=True)
class Meaning:
    """What the agent's numbers stand for in the environment's own terms."""

    observation: tuple[str, ...]
    """A line for each part, in the order in which the agent gets them."""
    action: tuple[str, ...] = ()
    low: tuple[float, ...] = ()
    """With `high`, the bounds of real-valued actions in the environment's units."""
    high: tuple[float, ...] = ()
    learning_wrappers: tuple[str, ...] = ()

    @property
    def bounds(self) -> str:
        each = [f"[{low:.7g}, {high:.7g}]" for low, high in zip(self.low, self.high, strict=True)]
        return " x ".join(each[:1] if len({*each}) == 1 else each)

    def overlaps(self, other: Meaning) -> bool:
        return len(self.low) == len(other.low) and bool(
            (np.maximum(self.low, other.low) <= np.minimum(self.high, other.high)).all()
        )

    def mismatch(self, other: Meaning) -> str | None:
        for own, now in ((self.observation, other.observation), (self.action, other.action)):
            for old, new in zip_longest(own, now, fillvalue="nothing"):
                if old != new:
                    return f"which knows {old}, where there is now {new}"
        if (self.low, self.high) != (other.low, other.high):
            return f"which acts within {self.bounds}, where one now acts within {other.bounds}"
        if added := [
            name for name in other.learning_wrappers if name not in self.learning_wrappers
        ]:
            return f"which was trained without {added[0]}"
        return None


@dataclass(frozen=True)
class EnvSpec:
    observation: dict[str, ArraySpec]
    action: ActionSpec
    agents: Agents | None = None
    meaning: Meaning | None = None
    """None where the spaces say it all, or where a run did not store it."""
    critic_only: int = 0
    """How many numbers at the end of `VECTOR` are of `env.critic_only`."""

    @property
    def for_critic(self) -> int:
        """How many numbers at the end of `VECTOR` the policy must not see."""
        return self.agents.state_size if self.agents else self.critic_only

    @property
    def for_policy(self) -> EnvSpec:
        """Of what `shown` leaves."""
        parts = self.shown(self.zeros(1))
        seen = {key: replace(self.observation[key], shape=x.shape[1:]) for key, x in parts.items()}
        return replace(self, observation=seen)

    def shown(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        """What the policy may see of arrays or tensors."""
        seen = dict(observation)
        if self.for_critic and (own := seen.pop(VECTOR)[..., : -self.for_critic]).shape[-1]:
            seen[VECTOR] = own
        return seen

    @property
    def seats(self) -> int:
        return len(self.agents.names) if self.agents else 1

    @property
    def images(self) -> dict[str, ArraySpec]:
        return {name: part for name, part in self.observation.items() if len(part.shape) == 3}

    @property
    def action_kinds(self) -> set[str]:
        """Which of `discrete`, `bounded`, `unbounded`, `function` and `board-game` it takes."""
        return {_kind(part) for part in self.action.values()}

    @property
    def points(self) -> list[Argument]:
        """The arguments that are points on an image."""
        calls = (part for part in self.action.values() if isinstance(part, Call))
        return [argument for call in calls for argument in call.arguments if argument.image]

    @property
    def is_game(self) -> bool:
        return "board-game" in self.action_kinds

    def zeros(self, *batch: int) -> Arrays:
        """A blank batch of observations."""
        return {
            name: np.zeros((*batch, *part.shape), part.dtype)
            for name, part in self.observation.items()
        }

    def outline(self) -> str:
        """The sizes that a network depends on, in words."""
        seen = (f"{name} {list(part.shape)}" for name, part in self.observation.items())
        done = (f"{name} {_extent(part)}" for name, part in self.action.items())
        return f"observes {', '.join(seen)}; acts with {', '.join(done)}"

    def mismatch(self, other: EnvSpec) -> str | None:
        """Why an agent made for these spaces cannot act in `other`, as a clause about the agent."""
        if self.outline() != other.outline():
            return f"which {self.outline()}, where one now {other.outline()}"
        if self.critic_only != other.critic_only:
            return "whose env.critic_only was another"
        if self.action != other.action and "function" in self.action_kinds:
            return "whose functions take other arguments"
        if self.action != other.action:
            return f"which acts within {self.action}, where one now acts within {other.action}"
        own, now = (each.agents.names if each.agents else () for each in (self, other))
        if own != now and sorted(own) == sorted(now):
            return f"which knows the agents in the order {own}, where they are now {now}"
        return self.meaning.mismatch(other.meaning) if self.meaning and other.meaning else None

    def as_seen_by(self, trained: EnvSpec) -> EnvSpec:
        """With the bounds, and the order of observations, that an agent had in `trained`."""
        old, new, parts = trained.meaning, self.meaning, self.observation
        if not (old and new):
            return self
        if sorted(old.observation) == sorted(new.observation):
            new = replace(new, observation=old.observation)
            parts = {name: parts[name] for name in trained.observation if name in parts} | parts
        if self.action == trained.action and old.overlaps(new):
            new = replace(new, low=old.low, high=old.high)
        return replace(self, observation=parts, meaning=new)

    def carried_to(self, now: EnvSpec) -> EnvSpec:
        """`now` as this agent sees it, with a warning of what its user may not expect."""
        seen = now.as_seen_by(self)
        if not (now.meaning and seen.meaning) or self.mismatch(seen):
            return seen
        if seen.meaning.bounds != now.meaning.bounds:
            log.warning(
                "The agent was trained to act within %s, and the bounds are now %s. Its actions "
                "keep their size, and stay within both. To stretch them over the new bounds, wrap "
                "the environment in Gymnasium's RescaleAction with the old ones.",
                seen.meaning.bounds,
                now.meaning.bounds,
            )
        for name in now.meaning.learning_wrappers:
            log.warning("The run holds no statistics of %s, which starts afresh.", name)
        return seen

    def to_dict(self) -> dict[str, Any]:
        return {key: part for key, part in asdict(self).items() if part}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> EnvSpec:
        observation = {
            name: ArraySpec(tuple(part["shape"]), part["dtype"])
            for name, part in stored["observation"].items()
        }
        action = {name: _parse(part) for name, part in stored["action"].items()}
        agents, meaning = stored.get("agents"), stored.get("meaning")
        return cls(
            observation,
            action,
            agents and Agents(**agents | {"names": (*agents["names"],)}),
            meaning and Meaning(**{key: tuple(each) for key, each in meaning.items()}),
            stored.get("critic_only", 0),
        )


def _kind(part: ActionPart) -> str:
    if isinstance(part, Continuous):
        return "bounded" if np.isfinite(part.low + part.high).all() else "unbounded"
    return {Discrete: "discrete", Call: "function", Move: "board-game"}[type(part)]


def _extent(part: ActionPart) -> str:
    if isinstance(part, Move):
        return f"of {part.game.rpartition('.')[2]}"
    return str([len(part.low)] if isinstance(part, Continuous) else list(part.sizes))


def _parse(part: dict[str, Any]) -> ActionPart:
    if "sizes" in part:
        return Discrete(tuple(part["sizes"]))
    if "uses" in part:
        arguments = (Argument(a["name"], tuple(a["shape"]), a["image"]) for a in part["arguments"])
        return Call(tuple(arguments), tuple(map(tuple, part["uses"])))
    if "game" in part:
        return Move(**part)
    return Continuous(tuple(part["low"]), tuple(part["high"]))


@dataclass(frozen=True)
class Episode:
    """A whole game, with its raw score."""

    env: int
    score: float
    length: int
    info: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Episodes(Sequence[Episode]):
    """Those of one step of a large batch, as arrays. `info` is NaN where one has no such value."""

    env: np.ndarray
    score: np.ndarray
    length: np.ndarray
    info: Arrays

    def __len__(self) -> int:
        return len(self.env)

    def __getitem__(self, n: Any) -> Any:
        info = {key: float(each[n]) for key, each in self.info.items() if not np.isnan(each[n])}
        return Episode(int(self.env[n]), float(self.score[n]), int(self.length[n]), info)

    def means(self) -> Iterator[tuple[dict[str, float], int]]:
        """Of all episodes that have the same keys: their figures' means, and their number."""
        figures = {**self.info, "return": self.score, "length": self.length}
        lacks = sum(np.isnan(each) << n for n, each in enumerate(self.info.values())) + 0 * self.env
        for kind in set(lacks.tolist()):
            own, kept = lacks == kind, (k for n, k in enumerate(figures) if not kind >> n & 1)
            count = int(own.sum())
            yield {key: float(figures[key][own].sum()) / count for key in kept}, count


@dataclass(frozen=True)
class TimeStep:
    """What follows one action in each environment of a batch.

    An environment whose episode ends is reset at once. Its `observation` is then the first
    of the next episode, and only `last_observation` shows where the action led.
    """

    observation: Arrays
    last_observation: Arrays
    reward: np.ndarray
    """The reward to train on, after any clipping and scaling."""
    terminated: np.ndarray
    """Nothing after this step counts towards the return. A lost life sets it without `first`."""
    truncated: np.ndarray
    """A limit cut the episode short: the return goes on from `last_observation`."""
    first: np.ndarray
    """`observation` starts an episode, so recurrent state is reset."""
    episodes: Sequence[Episode]
    info: Arrays = field(default_factory=dict)
    """The values that `VectorEnv.watch_info` asked for, as float32."""
    closed: np.ndarray | None = None
    """Where some rows sit steps out, those whose steps have just ended. The others' are void."""
