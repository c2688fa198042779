"""What DQN, DDPG, TD3 and SAC share. Their roles are in `training.replaying`."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm, Context, Role
from rl_suite.algorithms.reward_scaling import RewardScaling
from rl_suite.algorithms.shared import SharedQueue, SharedState, SharedWeights
from rl_suite.data.sampling import Sample
from rl_suite.networks.auxiliary import unloaded
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import ReplaySettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec
from rl_suite.training.normalization import Normalization
from rl_suite.training.replaying import ERRORS, Explorer, ReplayActor, ReplayLearner, ReplayWorker

__all__ = ["ERRORS", "Explorer", "ReplayAgent", "explained_share"]


class ReplayAgent(Algorithm):
    networks: SharedWeights
    acting: ClassVar[str]
    """The network that actors need."""

    def __init__(self, settings: ReplaySettings, network: TrunkSettings, spec: EnvSpec) -> None:
        super().__init__(settings, network, spec)
        self.settings = settings
        self.normalize = Normalization(
            spec, settings.normalize_observations, network.subtract_background, network.scale_floats
        )
        self.reward_scaling = RewardScaling(settings.normalize_returns, gamma=0, wanted=1)

    @abstractmethod
    def explorer(self, context: Context, envs: np.ndarray) -> Explorer:
        """For the environments that have these numbers among the run's."""

    @abstractmethod
    def gradients(self, values: Tensors, batch: Any) -> tuple[Tensors, Tensors]:
        """Each network's gradient and a report, as a pure function of the shared values."""

    def batch(self, transitions: Sample, rng: np.random.Generator) -> Any:
        """What `gradients` takes: the transitions, and any random numbers that it needs."""
        return transitions

    def all_gradients(self, values: Tensors, batch: tuple[Any, Any]) -> tuple[Tensors, Tensors]:
        """`gradients` of the first half, with the layers' penalties', and with the auxiliary
        head's of the second."""
        gradients, report = self.gradients(values, batch[0])
        networks = self.networks.networks
        gradients = {key: networks[key].penalized(g, values[key]) for key, g in gradients.items()}
        if not self.auxiliary_layer:
            return gradients, report
        (seen, action), name, (kind,) = batch[1], self.acting, self.spec.action
        actor = self.networks.networks[name]
        with tf.GradientTape() as tape:
            tape.watch(values[name])
            with actor.using(values[name]):
                features = actor.network.torso(unloaded(seen), training=True)
                loss, own = self.auxiliary_layer.loss(features, seen, {kind: action})
        extra = tape.gradient(loss, values[name], unconnected_gradients="zero")
        return gradients | {name: gradients[name] + extra}, report | own

    def shared(self) -> SharedState:
        queue = {} if self.settings.asynchronous else {"steps": SharedQueue(batches=1)}
        agent = replace(self.networks, acting=[self.acting])
        return {"agent": agent, **self.normalize.shared(), **self.reward_scaling.shared(), **queue}

    def role(self, name: str, context: Context) -> Role:
        roles: dict[str, Callable[[Any, Context], Role]] = {
            "actor": ReplayActor,
            "learner": ReplayLearner,
            "worker": ReplayWorker,
        }
        return roles[name](self, context)

    def load(self, shared: Mapping[str, Arrays]) -> None:
        self.networks.networks[self.acting].load(shared["agent"][self.acting])
        self.normalize.load(shared)

    def load_all(self, shared: Mapping[str, Arrays]) -> None:
        self.load(shared)
        self.reward_scaling.load(shared)
        for name, weights in self.networks.networks.items():
            weights.load(shared["agent"][name])

    def learning_rates(self) -> dict[str, float]:
        """Each network's, before the schedule."""
        return dict.fromkeys(self.networks.networks, self.settings.lr)


def explained_share(value: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """Of the targets' variance, and at least -1."""
    missed = tf.math.reduce_variance(target - value) / tf.math.reduce_variance(target)
    return tf.maximum(1 - missed, -1)
