"""A small actor-critic's choice of actions in NumPy."""

import functools
import itertools
import math

import numpy as np

from rl_suite.networks.actor_critic import ActorCritic
from rl_suite.networks.compiled import Compiled
from rl_suite.networks.distributions import MASKED_LOGIT, bounded
from rl_suite.networks.fast_paths import objection
from rl_suite.networks.numpy_torso import NumpyTorso, weights_of
from rl_suite.specs import MASK, Arrays, Continuous, Discrete, EnvSpec


class NumpyPolicy:
    """Samples as `ActorCritic.unroll` would, at the weights of the latest `refresh`."""

    def __init__(self, model: ActorCritic) -> None:
        self._model, self._columns = model, _spans(model.policy.widths)
        self._torsos = [NumpyTorso(trunk.torso) for trunk in model.trunks]
        self._read = Compiled(self._weights)

    @staticmethod
    def objection(model: ActorCritic, spec: EnvSpec) -> str | None:
        if own := objection(type(model), "acts_in_numpy", "__init__", "unroll"):
            return own
        if model.state_size:
            return "the network has a memory"
        if not all(isinstance(part, Discrete | Continuous) for _, part in model.policy.parts):
            return "the actions are more than choices and numbers"
        return NumpyTorso.objection(model.trunks[0].torso, spec.images)

    def refresh(self) -> None:
        layers, self._head, self._value, self._log_stds = self._read()
        for torso in self._torsos:
            torso.load(layers)

    @np.errstate(all="ignore")  # what is not finite is reported when it reaches an update
    def __call__(
        self, observation: Arrays, rng: np.random.Generator, with_log_prob: bool
    ) -> tuple[Arrays, np.ndarray, Arrays, Arrays]:
        """From [N, ...]: the action, the value, the action's `log_prob`, and the activations."""
        kept: Arrays = {}
        pairs = zip(self._torsos, (self._model.shown(observation), observation), strict=False)
        features = [torso(seen, kept) for torso, seen in pairs]
        outputs = features[0].dot(self._head[0]) + self._head[1]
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
        return action, features[-1].dot(self._value[0][:, 0]) + self._value[1], extra, kept

    def _weights(self) -> tuple:
        model = self._model
        layers = {key: own for torso in self._torsos for key, own in torso.weights().items()}
        log_stds = {name: bounded(raw) for name, raw in model.policy.log_stds.items()}
        return layers, weights_of(model.policy.dense), weights_of(model.value), log_stds


@functools.cache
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
