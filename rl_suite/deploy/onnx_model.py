"""An ONNX model that acts as an `Exported` does, and needs no TensorFlow.

Our networks are traced for batches of a known size. So tf2onnx converts the step of one
environment, and a Scan takes that along the batch axis.
"""

import itertools
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import helper, numpy_helper

from rl_suite.deploy.export import Exported, by_name
from rl_suite.errors import Refusal

OPSET = 17
_DRAW_NUMBERS = itertools.count()


def convert(exported: Exported) -> onnx.ModelProto:
    observation = by_name(exported.observation, "observation")
    inputs = observation | exported.mask_input
    if is_recurrent := exported.state.shape[0] > 1:
        inputs["state"] = exported.state
    outputs = [
        *by_name(exported.step.structured_outputs[0], "action"),
        *["next_state"] * is_recurrent,
    ]

    @tf.function(autograph=False)
    def step(*tensors: tf.Tensor) -> list[tf.Tensor]:
        given = dict(zip(inputs, tensors, strict=True))
        action, state = exported.step(
            tf.nest.pack_sequence_as(exported.observation, tensors[: len(observation)]),
            given.get("state", tf.zeros(exported.state.shape)),
            given.get("action_mask", tf.ones(exported.mask.shape, tf.bool)),
        )
        return [*tf.nest.flatten(action), *[state] * is_recurrent]

    model = _converted(step, list(inputs.values()))
    results = tf.nest.flatten(step.get_concrete_function(*inputs.values()).structured_outputs)
    named = dict(zip(outputs, results, strict=True))
    nodes = _along_batch(model.graph, list(inputs), named)
    model.graph.CopyFrom(helper.make_graph(nodes, "policy", _batched(inputs), _batched(named)))
    onnx.checker.check_model(model)
    return model


def _along_batch(
    step: onnx.GraphProto, inputs: list[str], outputs: dict[str, Any]
) -> list[onnx.NodeProto]:
    """onnxruntime cannot scan an empty batch, so that gets constants."""
    full, empty = ({f"{case}/{n}": each for n, each in outputs.items()} for case in ("some", "no"))
    scan = helper.make_node("Scan", inputs, full, body=step, num_scan_inputs=len(inputs))
    blanks = [
        helper.make_node(
            "Constant",
            [],
            [name],
            value=numpy_helper.from_array(np.zeros([0, *each.shape], each.dtype.as_numpy_dtype)),
        )
        for name, each in empty.items()
    ]
    return [
        helper.make_node("Size", inputs[:1], ["batch/size"]),
        helper.make_node("Cast", ["batch/size"], ["batch/has_rows"], to=onnx.TensorProto.BOOL),
        helper.make_node(
            "If",
            ["batch/has_rows"],
            outputs,
            then_branch=helper.make_graph([scan], "rows", [], _batched(full)),
            else_branch=helper.make_graph(blanks, "no_rows", [], _batched(empty)),
        ),
    ]


def _converted(step: Any, specs: list[tf.TensorSpec]) -> onnx.ModelProto:
    named = [tf.TensorSpec(s.shape, s.dtype, f"row_{index}") for index, s in enumerate(specs)]
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)
    model, _ = tf2onnx.convert.from_function(step, named, OPSET, custom_op_handlers=_DRAWS)
    if unknown := {node.op_type for node in model.graph.node if not onnx.defs.has(node.op_type)}:
        raise Refusal(
            f"The agent uses TensorFlow's {', '.join(sorted(unknown))}, which tf2onnx cannot "
            "convert. A SavedModel can hold it."
        )
    for node in model.graph.node:
        node.domain = ""
        if node.op_type in ("RandomUniform", "RandomNormal"):
            node.attribute.remove(next(each for each in node.attribute if each.name == "seed"))
    del model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", OPSET))
    return model


def _drawing(kind: str) -> tuple[Callable[..., Any], list[Any]]:
    """ONNX has no stateless draws, so its own generator takes their place."""

    def handle(graph: Any, node: Any, *_: object) -> Any:
        shape = node.inputs[0].get_tensor_value()
        node.type, node.domain = kind, ""
        graph.replace_inputs(node, [])
        node.attr.clear()
        node.set_attr("shape", shape)
        node.set_attr("seed", float(next(_DRAW_NUMBERS)))  # or tf2onnx merges draws of one shape
        return node

    return handle, []


_DRAWS = {
    "StatelessRandomUniformV2": _drawing("RandomUniform"),
    "StatelessRandomNormalV2": _drawing("RandomNormal"),
}


def _batched(tensors: dict[str, Any]) -> list[onnx.ValueInfoProto]:
    def kind(tensor: Any) -> int:
        return tf2onnx.tf_utils.map_tf_dtype(tensor.dtype.as_datatype_enum)

    return [
        helper.make_tensor_value_info(name, kind(tensor), ["batch", *tensor.shape])
        for name, tensor in tensors.items()
    ]
