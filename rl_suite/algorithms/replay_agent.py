"""What DQN, DDPG, TD3 and SAC share. Their roles are in `training.replaying`."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from rl_suite.algorithms.base import Algorithm, Context, Role
from rl_suite.algorithms.reward_scaling import RewardScaling
from rl_suite.algorithms.shared import SharedQueue, SharedState, SharedWeights
from rl_suite.data.sampling import Sample
from rl_suite.errors import Refusal
from rl_suite.networks.auxiliary import CARRIED, carry, unloaded
from rl_suite.networks.torso import Tensors
from rl_suite.schemas.algos import ReplaySettings
from rl_suite.schemas.networks import TrunkSettings
from rl_suite.specs import Arrays, EnvSpec, part_of
from rl_suite.training.demonstrated import Demonstrated
from rl_suite.training.normalization import Normalization
from rl_suite.training.replaying import (
    ERRORS,
    Explorer,
    ReplayActor,
    ReplayLearner,
    ReplayWorker,
    suits_xla,
)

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

    def prepared(self, batch: Sample, rng: np.random.Generator) -> tuple[Any, Any]:
        """From steps as they were stored: `batch`, and what any auxiliary head reads."""
        seen, factor = self.normalize(batch.observation), self.reward_scaling.factor
        batch = batch._replace(
            observation=unloaded(seen),
            next_observation=self.normalize(batch.next_observation),
            reward=batch.reward * factor,
        )
        if not self.auxiliary_layer:
            return self.batch(batch, rng), ()
        paid = carry(part_of(seen, CARRIED)["reward"] * factor, {})
        return self.batch(batch, rng), (seen | paid, batch.action)

    def all_gradients(self, values: Tensors, batch: tuple[Any, ...]) -> tuple[Tensors, Tensors]:
        """Of what `prepared` gives, and any `Demonstrated.lesson`, with the layers' penalties."""
        (own, carried, *lesson), name, (kind,) = batch, self.acting, self.spec.action
        gradients, report = self.gradients(values, own)
        networks = self.networks.networks
        gradients = {key: networks[key].penalized(g, values[key]) for key, g in gradients.items()}
        if not (self.auxiliary_layer or lesson):
            return gradients, report
        with tf.GradientTape() as tape, ExitStack() as scope:
            tape.watch(values[name])
            scope.enter_context(networks[name].using(values[name]))
            if self.auxiliary_layer:
                seen, action = carried
                features = networks[name].network.torso(
                    self.spec.shown(unloaded(seen)), training=True
                )
                loss, figures = self.auxiliary_layer.loss(features, seen, {kind: action})
            else:
                seen, action, pull = lesson
                figures = {
                    "imitation_loss": self.imitation_loss(seen, action, report.get("q", 1.0))
                }
                loss = pull * figures["imitation_loss"]
        extra = tape.gradient(loss, values[name], unconnected_gradients="zero")
        return gradients | {name: gradients[name] + extra}, report | figures

    def imitation_loss(self, observation: Tensors, action: tf.Tensor, q: tf.Tensor) -> tf.Tensor:
        """How far the acting network is from these actions, on the scale of the mean value `q`."""
        raise Refusal(f"{type(self).__name__} has no imitation_loss, for demonstrations.")

    def imitate(self, steps: Arrays, rng: np.random.Generator) -> dict[str, Arrays]:
        if self.auxiliary_layer:
            raise Refusal("Demonstrations have no info, for an auxiliary head to learn from.")
        statistics = self.take_statistics_of(steps)
        return statistics | {"agent": Demonstrated(self, steps).pretrain(suits_xla(self.spec), rng)}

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
