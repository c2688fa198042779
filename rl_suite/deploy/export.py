"""A SavedModel with the `act` of `policy.NetworkPolicy`, that needs only TensorFlow."""

import itertools
import re
from pathlib import Path
from typing import Any

import tensorflow as tf

from rl_suite.algorithms.base import Algorithm
from rl_suite.deploy import graph_codecs
from rl_suite.envs.codecs import Codecs
from rl_suite.specs import MASK


class Exported:
    """`step` acts in one environment, on tensors like `observation`, `state` and `mask`.

    Args:
        needs_mask: whether a model whose inputs are fixed is to have the mask among them.
    """

    def __init__(
        self, algorithm: Algorithm, codecs: Codecs | None, samples: bool, needs_mask: bool
    ) -> None:
        self._algorithm, self._codecs, self._samples = algorithm, codecs, samples
        parts = algorithm.spec.observation
        self.observation = (
            graph_codecs.tensor_specs(codecs.observations.space)
            if codecs
            else {name: tf.TensorSpec(part.shape, part.dtype) for name, part in parts.items()}
        )
        self.state = tf.TensorSpec([1 + algorithm.initial_state(1).shape[1]])
        self.mask = tf.TensorSpec(parts[MASK].shape if codecs and MASK in parts else [0], tf.bool)
        self.mask_input = {MASK: self.mask} if needs_mask and self.mask.shape[0] else {}
        signature = [self.observation, self.state, self.mask]
        self.step = tf.function(self._one_step, autograph=False).get_concrete_function(*signature)

    def save(self, folder: Path) -> None:
        """A restored function converts nothing, so each way of calling `act` is traced."""
        module = tf.Module()
        module.weights = list(self.step.variables)
        module.initial_state = tf.function(lambda: tf.zeros(self.state.shape), input_signature=[])
        module.act = tf.function(self._act, autograph=False)
        masks = [tf.TensorSpec(self.mask.shape, kind) for kind in (tf.bool, tf.int8)]
        ways = itertools.product(
            ([], [None]),
            (tf.float32, tf.float64, None),
            (None, self.state),
            [None, *masks] if self.mask.shape[0] else [None],
        )
        for batch, floats, *others in ways:
            module.act.get_concrete_function(*_varied((self.observation, *others), batch, floats))

        def serve(**given: Any) -> dict[str, tf.Tensor]:
            action, state = self._act(**given)
            return by_name(action, "action") | {"state": state}

        inputs = {"observation": self.observation, "state": self.state} | self.mask_input
        inputs = _varied(inputs, [None], None)
        named = [tf.TensorSpec(s.shape, s.dtype, name) for name, s in by_name(inputs).items()]
        inputs = tf.nest.pack_sequence_as(inputs, named)
        serving = tf.function(serve, autograph=False).get_concrete_function(**inputs)
        tf.saved_model.save(module, folder, signatures=serving)

    def _act(self, observation: Any, state: Any = None, action_mask: Any = None) -> Any:
        leaf, spec = (tf.nest.flatten(nest)[0] for nest in (observation, self.observation))
        batch = [tf.shape(leaf)[0]] if leaf.shape.rank > spec.shape.rank else []
        inputs = (
            tf.nest.map_structure(lambda x, s: tf.cast(x, s.dtype), observation, self.observation),
            tf.zeros([*batch, *self.state.shape]) if state is None else tf.cast(state, tf.float32),
            tf.ones([*batch, *self.mask.shape], tf.bool)
            if action_mask is None
            else tf.cast(action_mask, tf.bool),
        )
        if not batch:
            return self.step(*inputs)
        outputs = tf.nest.map_structure(tf.TensorSpec.from_tensor, self.step.structured_outputs)
        return tf.map_fn(lambda row: self.step(*row), inputs, fn_output_signature=outputs)

    def _one_step(self, observation: Any, state: tf.Tensor, mask: tf.Tensor) -> Any:
        codecs = self._codecs
        parts = graph_codecs.encode(codecs.observations, observation) if codecs else observation
        if codecs and codecs.mask_parts:
            mask &= graph_codecs.observed_mask(codecs, observation)
        parts = parts | ({MASK: mask} if mask.shape[0] else {})
        seed = tf.random.uniform([2], maxval=2**62, dtype=tf.int64) if self._samples else None
        action, state = self._algorithm.act_in_graph(
            {name: part[None] for name, part in parts.items()},
            tf.equal(state[:1], 0),
            state[None, 1:],
            seed,
        )
        action = {name: part[0] for name, part in action.items()}
        action = graph_codecs.decode(codecs.actions, action) if codecs else action.popitem()[1]
        return action, tf.concat([[1.0], state[0]], axis=0)


def _varied(specs: Any, batch: list[Any], floats: tf.DType | None) -> Any:
    """With leading axes, and with `floats` as the type of the observation's real numbers."""

    def vary(spec: tf.TensorSpec | None, kind: tf.DType | None = None) -> tf.TensorSpec | None:
        if spec is None:
            return None
        return tf.TensorSpec([*batch, *spec.shape], (spec.dtype.is_floating and kind) or spec.dtype)

    if floats is None:
        return tf.nest.map_structure(vary, specs)
    observation, *others = specs
    return tf.nest.map_structure(lambda s: vary(s, floats), observation), *map(vary, others)


def by_name(nest: Any, name: str = "") -> dict[str, Any]:
    """The leaves in the order of `tf.nest.flatten`, under names such as `observation_camera`.

    TensorFlow takes few characters in a name, and keys that then look alike get a `_` each.
    """
    if not isinstance(nest, dict | tuple):
        return {name: nest}
    leaves: dict[str, Any] = {}
    for key, item in sorted(nest.items()) if isinstance(nest, dict) else enumerate(nest):
        plain = re.sub(r"\W", "_", f"{name}_{key}", flags=re.ASCII).lstrip("_")
        for own, leaf in by_name(item, plain).items():
            while own in leaves:
                own += "_"
            leaves[own] = leaf
    return leaves
