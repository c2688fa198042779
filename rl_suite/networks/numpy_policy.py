"""A small actor-critic's forward pass in NumPy, which is over before TensorFlow's would start."""

import itertools
import math
from collections.abc import Callable
from typing import TypeAlias

import keras
import numpy as np

from rl_suite.networks.actor_critic import ActorCritic
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.distributions import MASKED_LOGIT, bounded
from rl_suite.networks.fast_paths import objection
from rl_suite.specs import MASK, VECTOR, Arrays, Continuous, Discrete

MOST_WEIGHTS = 200_000
"""Beyond this the arithmetic outweighs the call, and TensorFlow has threads and GPUs for it."""

_ACTIVATIONS: dict[Callable, Callable[[np.ndarray], np.ndarray]] = {
    keras.activations.tanh: np.tanh,
    keras.activations.relu: lambda x: np.maximum(x, 0),
}

Dense: TypeAlias = tuple[np.ndarray, np.ndarray]


class NumpyPolicy:
    """Samples as `ActorCritic.unroll` would, at the weights of the latest `refresh`."""

    def __init__(self, model: ActorCritic) -> None:
        self._model, head = model, model.policy
        self._activation = _ACTIVATIONS[model.trunks[0].torso.hidden[0].activation]
        self._columns = _spans(head.widths)
        self._read = Compiled(self._weights)

    @staticmethod
    def objection(model: ActorCritic) -> str | None:
        if own := objection(type(model), "acts_in_numpy", "__init__", "unroll"):
            return own
        torso = model.trunks[0].torso
        if own := objection(type(torso), "acts_in_numpy", "__init__", "build", "call"):
            return own
        fits = (
            not (model.state_size or torso.encoders or torso.vector_layer.weights)
            and all(each.activation in _ACTIVATIONS and not each.norm for each in torso.hidden)
            and all(isinstance(part, Discrete | Continuous) for _, part in model.policy.parts)
            and model.count_params() <= MOST_WEIGHTS
        )
        return None if fits else "the network is more than a few plain dense layers"

    def refresh(self) -> None:
        self._torsos, self._head, self._value, self._log_stds = self._read()

    @np.errstate(all="ignore")  # what is not finite is reported when it reaches an update
    def __call__(
        self, observation: Arrays, rng: np.random.Generator, with_log_prob: bool
    ) -> tuple[Arrays, np.ndarray, Arrays]:
        """From [N, ...]: the action, the value, and under `log_prob` that of the action."""
        features = [self._features(observation[VECTOR], torso) for torso in self._torsos]
        outputs = _dense(features[0], self._head)
        action, terms = {}, []
        for (name, part), columns in zip(self._model.policy.parts, self._columns, strict=True):
            own = outputs[:, columns]
            if isinstance(part, Discrete):
                if MASK in observation:
                    own = np.where(observation[MASK], own, MASKED_LOGIT)
                action[name] = _choose(own, part.sizes, rng)
                if with_log_prob:
                    terms += _log_probs(own, part.sizes, action[name])
            else:
                noise, log_std = rng.standard_normal(own.shape, np.float32), self._log_stds[name]
                action[name] = own + np.exp(log_std) * noise
                if with_log_prob:
                    terms.append(-(noise**2 / 2 + log_std + math.log(2 * math.pi) / 2).sum(1))
        extra = {"log_prob": np.sum(terms, axis=0)} if with_log_prob else {}
        return action, _dense(features[-1], self._value)[:, 0], extra

    def _features(self, vector: np.ndarray, layers: tuple[Dense, ...]) -> np.ndarray:
        vector = vector[:, : len(layers[0][0])]  # what follows is for the critic alone
        for layer in layers:
            vector = self._activation(_dense(vector, layer))
        return vector

    def _weights(self) -> tuple:
        def pair(dense: keras.Layer) -> tuple:
            return dense.kernel.value.read_value(), dense.bias.value.read_value()

        model = self._model
        torsos = (tuple(pair(each.dense) for each in trunk.torso.hidden) for trunk in model.trunks)
        log_stds = {name: bounded(raw) for name, raw in model.policy.log_stds.items()}
        return tuple(torsos), pair(model.policy.dense), pair(model.value), log_stds


def _dense(inputs: np.ndarray, layer: Dense) -> np.ndarray:
    return inputs.dot(layer[0]) + layer[1]


def _spans(sizes: tuple[int, ...]) -> list[slice]:
    return [slice(end - n, end) for n, end in zip(sizes, itertools.accumulate(sizes), strict=True)]


def _choose(logits: np.ndarray, sizes: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    scores = logits + rng.gumbel(size=logits.shape)
    return np.array([scores[:, span].argmax(1) for span in _spans(sizes)], np.int32).T


def _log_probs(logits: np.ndarray, sizes: tuple[int, ...], chosen: np.ndarray) -> list[np.ndarray]:
    terms = []
    for span, choice in zip(_spans(sizes), chosen.T, strict=True):
        own = logits[:, span] - logits[:, span].max(axis=1, keepdims=True)
        terms.append(own[np.arange(len(own)), choice] - np.log(np.exp(own).sum(axis=1)))
    return terms
