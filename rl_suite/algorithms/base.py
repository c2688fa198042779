"""What an algorithm gives the runtime."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.shared import SharedState
from rl_suite.data.outliers import ObservationOutliers, RewardOutliers
from rl_suite.errors import Refusal
from rl_suite.networks.auxiliary import AuxiliaryHead
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import AlgoSettings
from rl_suite.schemas.networks import NetworkSettings
from rl_suite.specs import Arrays, EnvSpec, part_of
from rl_suite.training.normalization import Normalization
from rl_suite.training.roles import Context, Report, Role

__all__ = ["Algorithm", "Context", "Report", "Role"]


class Algorithm(ABC):
    """Each process builds its own instance, and with it its own copy of the networks."""

    auxiliary_head: ClassVar[type[AuxiliaryHead] | None] = None
    """A head on the policy's features, whose loss is added to the algorithm's."""
    trains_auxiliary: ClassVar[bool] = False
    """Whether its gradient takes in that loss."""
    auxiliary_layer: AuxiliaryHead | None = None

    def __init__(self, settings: AlgoSettings, network: NetworkSettings, spec: EnvSpec) -> None:
        self.spec = spec
        self.normalize = Normalization(spec, vectors=False, images=False)
        if self.auxiliary_head:
            if not self.trains_auxiliary:
                raise Refusal(
                    f"{type(self).__name__} would never train its auxiliary head. A3C, PPO, "
                    "IMPALA, DDPG, TD3 and SAC do."
                )
            self.auxiliary_layer = self.auxiliary_head(settings, spec)

    @property
    def outliers(self) -> Mapping[str, ObservationOutliers | RewardOutliers]:
        """What this process takes to be usual. Its role saves that."""
        own = {f"usual.{key}": each for key, each in self.normalize.outliers.items()}
        scaling = getattr(self, "reward_scaling", None)
        return {**own, **({"usual.reward": scaling.outliers} if scaling else {})}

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

    def act_in_graph(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[Tensors, tf.Tensor]:
        """`act` in TensorFlow alone, for `export`. A seed is two int64, for stateless draws."""
        raise Refusal(f"{type(self).__name__} has no act_in_graph, so it cannot be exported.")

    def assess(
        self, observation: Tensors, first: tf.Tensor, state: tf.Tensor, action: Tensors | None
    ) -> Tensors:
        """What it makes of observations as `act_in_graph` takes them, for a loaded policy.

        Any of `value` and `probabilities`, and of an `action` its `q` and `log_probability`.
        Values are of the rewards that it was given.
        """
        return {}

    def imitate(self, steps: Arrays, rng: np.random.Generator) -> dict[str, Arrays]:
        """Learns from demonstrations before a new run starts. See `control.tape` for their keys.

        Returns the shared values that are not to be its networks' own or the usual first ones.
        """
        raise Refusal(f"{type(self).__name__} cannot learn from demonstrations.")

    def take_statistics_of(self, steps: Arrays) -> dict[str, Arrays]:
        """Takes on those of demonstrations, and returns them as shared values."""
        found = self.normalize.statistics_of(part_of(steps, "observation"))
        self.normalize.load(found)
        if scaling := getattr(self, "reward_scaling", None):
            found |= scaling.statistics_of(steps["reward"], steps["terminated"])
            scaling.load(found)
        return found

    def load_all(self, shared: Mapping[str, Arrays]) -> None:
        """`load`, with what only `assess` needs."""
        self.load(shared)

    def initial_state(self, num_envs: int) -> np.ndarray:
        return np.zeros((num_envs, 0), np.float32)

    def fast_paths(self) -> dict[str, str | None]:
        """By name: why a shortcut is not in use, or None if it is. `verbose` prints them."""
        return {}
