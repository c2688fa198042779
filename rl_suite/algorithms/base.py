"""What an algorithm gives the runtime, and the context through which it reaches other processes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from rl_suite.data.moments import Moments
from rl_suite.envs.base import VectorEnv
from rl_suite.networks.flat import FlatWeights
from rl_suite.schemas.algos import AlgoSettings, OptimizerSettings
from rl_suite.schemas.networks import NetworkSettings
from rl_suite.specs import Arrays, EnvSpec

Report: TypeAlias = Mapping[str, float]
"""Figures about one piece of work. They are averaged and logged under `train/`."""


@dataclass(frozen=True)
class SharedWeights:
    """Networks that are updated together, with their optimiser, on the parameter servers."""

    networks: Mapping[str, FlatWeights]
    """The chief's copies give the initial weights."""
    optimizer: OptimizerSettings


@dataclass(frozen=True)
class SharedMoments:
    """The running mean and variance of a vector, over all workers."""

    size: int


SharedState: TypeAlias = Mapping[str, SharedWeights | SharedMoments]


class Context(Protocol):
    """A role's view of the run. A `name` is a key of `Algorithm.shared()`.

    Each method that takes a name is one exchange with the parameter servers. Steps, episodes
    and reports travel with it, and news of the run comes back.
    """

    index: int
    """Which of the processes that run this role this one is."""
    peers: int
    """How many processes run this role."""
    rng: np.random.Generator
    """A stream of this process's own. The runtime saves and restores it."""

    @property
    def env_steps(self) -> int:
        """Steps of all workers, as of the last exchange."""

    @property
    def progress(self) -> float:
        """From 0 to 1 over the run, for schedules."""

    def make_env(self) -> VectorEnv:
        """A batch of environments whose steps and episodes count towards the run."""

    def pull(self, name: str) -> Arrays:
        """The current values: a vector per network, or the fields of `Moments`."""

    def push(self, name: str, gradients: Arrays, rates: Mapping[str, float]) -> Arrays:
        """Applies a gradient to each network, at its learning rate, and pulls.

        Gradients that are not finite are dropped and reported.
        """

    def observe(self, name: str, batch: np.ndarray) -> Moments:
        """Adds vectors to shared moments, and returns the moments."""


class Role(ABC):
    """The work of one process."""

    @abstractmethod
    def run(self) -> Iterator[Report | None]:
        """Works for ever: yields a report after each piece, and None instead of blocking."""

    def state(self) -> Arrays:
        """Private state to save with each checkpoint."""
        return {}

    def load(self, state: Arrays) -> None:  # noqa: B027
        """Takes back what `state` returned."""


class Algorithm(ABC):
    """Each process builds its own instance, and with it its own copy of the networks."""

    def __init__(self, settings: AlgoSettings, network: NetworkSettings, spec: EnvSpec) -> None:
        self.spec = spec

    @abstractmethod
    def shared(self) -> SharedState:
        """The state that the parameter servers hold and the chief checkpoints."""

    @abstractmethod
    def role(self, name: str, context: Context) -> Role:
        """One of the roles that the algorithm's schema lists."""

    @abstractmethod
    def load(self, shared: Mapping[str, Arrays]) -> None:
        """Takes on shared state, by name, as `Context.pull` returns it."""

    @abstractmethod
    def act(
        self,
        observation: Arrays,
        first: np.ndarray,
        state: np.ndarray,
        rng: np.random.Generator | None,
    ) -> tuple[Arrays, np.ndarray]:
        """Actions and the next recurrent state: sampled with `rng`, or greedy without one."""

    def initial_state(self, num_envs: int) -> np.ndarray:
        return np.zeros((num_envs, 0), np.float32)
