"""A role, which is the work of one process, and the context through which it reaches the others."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping
from types import MappingProxyType
from typing import Any, Protocol, TypeAlias

import numpy as np

from rl_suite.data.leaves import LeafReplay
from rl_suite.data.moments import Moments
from rl_suite.data.replay import Replay
from rl_suite.envs.base import VectorEnv
from rl_suite.networks.auxiliary import AuxiliaryHead
from rl_suite.specs import Arrays, EnvSpec, nested, part_of
from rl_suite.training.shared import SharedState

Report: TypeAlias = Mapping[str, float]
"""Figures about one piece of work. They are averaged and logged under `train/`."""


class Context(Protocol):
    """A role's view of the run. A `name` is a key of `Algorithm.shared()`.

    Each method that takes a `name` is one exchange with the parameter servers. Steps, episodes
    and reports travel with it, and news of the run comes back.
    """

    index: int
    """Which of the processes that run this role this one is."""
    peers: int
    """How many processes run this role."""
    total_envs: int
    """How many environments all workers have together."""
    in_process: bool
    """Whether all roles take turns in this process."""
    rng: np.random.Generator
    """A stream of this process's own. The runtime saves and restores it."""

    @property
    def env_steps(self) -> int:
        """Steps of all workers, as of the last exchange."""

    @property
    def progress(self) -> float:
        """From 0 to 1 over the run, for schedules."""

    @property
    def is_stopping(self) -> bool:
        """Whether the run is ending, and waits only for roles that are `busy`."""

    def others_have_stopped(self) -> bool:
        """Whether the run is ending, and no process of another role will add to a queue."""

    def make_env(self, at_most: int | None = None) -> VectorEnv:
        """This worker's environments, whose steps and episodes count towards the run."""

    def make_envs(self, size: int | None) -> list[VectorEnv]:
        """The same, in as few batches of at most `size` as will hold them, if they can be split."""

    def demonstrations(self) -> Arrays:
        """The steps that the run was shown. Empty if there are none."""

    def pull(self, name: str) -> Arrays:
        """All the current values."""

    def weights(self, name: str) -> Arrays:
        """Only the weights, the targets and the count of `updates`."""

    def policy(self, name: str) -> Arrays:
        """Only the networks that act, and the count of `updates`."""

    def publish(self, name: str, values: Arrays) -> None:
        """Replaces all the values, or just those that `policy` returns, for a learner."""

    def call_round(self, name: str, renews: bool = True, begins: bool = True) -> int:
        """For weights that are `in_rounds`. Returns the number of the latest round.

        Args:
            renews: the weights that act become those that were last published.
            begins: a new round is counted, which is what actors wait for.
        """

    def next_round(self, name: str, known: int) -> Arrays | None:
        """The `policy` and the `round`, if one other than `known` is called soon enough."""

    def push(
        self, name: str, gradients: Arrays, rates: Mapping[str, float], count: int = 0
    ) -> Generator[None, None, Arrays]:
        """Applies a gradient to each network, at its learning rate. Use it with `yield from`.

        Returns at least what `weights` does. Gradients that are not finite are dropped.
        Where the servers average gradients, these stand for the mean of `count`, which is by
        default one, or a batch of this process's environments if those count. Under a quorum they
        must be of the weights that `pull` or `push` last returned, and may wait a while for
        the other workers'.
        """

    def observe(self, name: str, batch: np.ndarray) -> Moments:
        """Adds vectors to shared moments, and returns the moments.

        It takes no call of its own, so other processes' additions are as of the last exchange.
        """

    def raise_peaks(self, name: str, values: np.ndarray) -> np.ndarray:
        """Keeps the larger of each shared peak and its value, and returns them."""

    def put(self, name: str, items: Arrays) -> Generator[None, None, None]:
        """Adds each row to a queue, and waits while that is overfull. Use it with `yield from`."""

    def take(self, name: str) -> Generator[None, None, tuple[Arrays, int]]:
        """A queue's oldest batch, once it has one, and how many items it then held."""

    def drain(self, name: str, patience: float = 0) -> Arrays:
        """Some of a queue's oldest items, up to a batch. Empty if none comes soon enough.

        Args:
            patience: the most seconds to wait for one. It may give up sooner.
        """

    def advance(self, name: str, amount: int = 1) -> int:
        """Adds to a counter, and returns it. Adding 0 reads it."""

    def wants_pictures(self) -> bool:
        """True now and then over the run, in one process of the role: the time to `show` some."""

    def show(self, name: str, pixels: np.ndarray) -> None:
        """Saves uint8 [H, W, 3], or an animation of such frames, to `media/` and W&B."""

    def count_update(self, finite: bool) -> None:
        """Reports an update that was dropped for not being finite. Many in a row fail the run."""

    def warn(self, symptom: str, text: str) -> None:
        """Tells the user, and the run's metrics. A run gives one warning for each `symptom`."""


class Role(ABC):
    """The work of one process."""

    replay: Replay | LeafReplay | None = None
    """Saved with each checkpoint, and dealt out anew if the number of processes changes."""
    busy = False
    """While it is true, the end of the run waits a few seconds for the work in hand."""
    measured: Report = MappingProxyType({})
    """Figures that join the next report, from code that does not write that itself."""

    @abstractmethod
    def run(self) -> Iterator[Report | None]:
        """Works for ever: yields a report after each piece, and None instead of blocking."""

    def conclude(self) -> None:  # noqa: B027
        """Called at the end of the run, before the last checkpoint."""

    def state(self) -> Arrays:
        """Other private state to save with each checkpoint."""
        return {}

    def load(self, state: Arrays) -> None:  # noqa: B027
        """Takes back what `state` returned."""


class Agent(Protocol):
    """What the two loops need of an `Algorithm`."""

    spec: EnvSpec
    normalize: Any
    auxiliary_layer: AuxiliaryHead | None

    @property
    def outliers(self) -> Mapping[str, Any]: ...
    def shared(self) -> SharedState: ...
    def load(self, shared: Mapping[str, Arrays]) -> None: ...


class AgentRole(Role):
    def __init__(self, agent: Any, context: Context) -> None:
        self.agent: Agent = agent
        self.context = context

    def catch_up(self, values: Arrays | None = None) -> Arrays:
        """Takes on these values of the agent, or all that are shared, and the shared statistics."""
        values = values or self.context.pull("agent")
        self.agent.load({"agent": values, **self.agent.normalize.pull(self.context)})
        return values

    def state(self) -> Arrays:
        return nested(**{name: each.state() for name, each in self.agent.outliers.items()})

    def load(self, state: Arrays) -> None:
        for name, each in self.agent.outliers.items():
            each.load(part_of(state, name))

    def finish(self, experience: Any) -> None:
        """Called once all else has been done with it."""
