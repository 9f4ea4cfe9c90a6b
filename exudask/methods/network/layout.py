"""Quicker forms of the steps of an integer network that only move values about."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from exudask.arrays import Array

_CHANNELS_LAST, _CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


def resize_whole_pixels(graph: onnx.GraphProto) -> None:
    """Rewrite a quantised graph's resizes, which all double the side, to give the same numbers.

    ONNX Runtime keeps integer tensors channels-last, yet resizes them one value at a time. It
    cancels the transposes here against its own.
    """
    givers = {node.output[0]: node for node in graph.node}
    takers = {node.input[0]: node for node in graph.node if node.input}
    nodes: list[onnx.NodeProto] = []
    bypassed = set()
    graph.initializer.append(numpy_helper.from_array(np.array([1, 2, 2, 1], np.int64), "doubling"))

    def add(kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"layout {len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [output], output, **attributes))
        return output

    for node in graph.node:
        if node.op_type != "Resize":
            nodes.append(node)
            continue
        # Both of its sides have one scale, so the integers themselves can be repeated.
        before, after = givers[node.input[0]], takers[node.output[0]]
        bypassed |= {before.name, after.name}
        pixels = add("Transpose", before.input[0], perm=_CHANNELS_LAST)
        shape = add("Mul", add("Shape", pixels), "doubling")
        pairs = add("Concat", pixels, pixels, axis=3)
        doubled = add("Reshape", add("Concat", pairs, pairs, axis=2), shape)
        add("Transpose", doubled, output=after.output[0], perm=_CHANNELS_FIRST)
    del graph.node[:]
    graph.node.extend(node for node in nodes if node.name not in bypassed)


def drop_unfolding(graph: onnx.GraphProto) -> None:
    """End a `UNet`'s graph at its head, whose cells each hold 2 × 2 pixels of every type."""
    unfolding = graph.node.pop()
    [head] = [node for node in graph.node if node.output[0] == unfolding.input[0]]
    head.output[0] = unfolding.output[0]
    del graph.value_info[:]
    graph.output[0].type.tensor_type.ClearField("shape")


def give_integers(graph: onnx.GraphProto) -> Array:
    """Make a quantised graph's output its uint8s, channels last. Gives what each stands for."""
    [last] = [node for node in graph.node if node.output[0] == "output"]
    constants = {each.name: each for each in graph.initializer}
    scale, zero = (numpy_helper.to_array(constants[name]) for name in last.input[1:])
    last.CopyFrom(helper.make_node("Transpose", last.input[:1], ["output"], perm=_CHANNELS_LAST))
    graph.output[0].CopyFrom(helper.make_tensor_value_info("output", onnx.TensorProto.UINT8, None))
    return np.asarray((np.arange(256, dtype=np.float32) - zero) * scale)
