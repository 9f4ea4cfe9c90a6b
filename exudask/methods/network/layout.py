"""Quicker forms of the two steps of an integer network that only move values about.

ONNX Runtime keeps integer tensors channels-last, yet resizes and unfolds them one value at a time,
which took a fifth of the network's time. These forms copy whole pixels, and give the same numbers.
The runtime cancels their transposes against its own.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

_CHANNELS_LAST, _CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


def move_whole_pixels(graph: onnx.GraphProto) -> None:
    """Rewrite a quantised `UNet` of one class, whose resizes and unfolding all double the side."""
    givers = {node.output[0]: node for node in graph.node}
    takers = {node.input[0]: node for node in graph.node if node.input}
    nodes: list[onnx.NodeProto] = []
    bypassed = set()

    def add(kind: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        output = output or f"layout {len(nodes)}"
        names = [each if isinstance(each, str) else constant(each) for each in inputs]
        nodes.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def constant(values: list[int]) -> str:
        name = f"layout constant {len(graph.initializer)}"
        graph.initializer.append(numpy_helper.from_array(np.array(values, np.int64), name))
        return name

    for node in graph.node:
        if node.op_type == "Resize":
            # Both of its sides have one scale, so the integers themselves can be repeated.
            before, after = givers[node.input[0]], takers[node.output[0]]
            bypassed |= {before.name, after.name}
            pixels, output = add("Transpose", before.input[0], perm=_CHANNELS_LAST), after.output[0]
            shape = add("Mul", add("Shape", pixels), [1, 2, 2, 1])
            pairs = add("Concat", pixels, pixels, axis=3)
            doubled = add("Concat", pairs, pairs, axis=2)
        elif node.op_type == "DepthToSpace":
            pixels, output = add("Transpose", node.input[0], perm=_CHANNELS_LAST), node.output[0]
            shape = add("Div", add("Mul", add("Shape", pixels), [1, 2, 2, 1]), [1, 1, 1, 4])
            cells = add("Reshape", pixels, [0, 0, 0, 2, 2])
            doubled = add("Transpose", cells, perm=[0, 1, 3, 2, 4])
        else:
            nodes.append(node)
            continue
        add("Transpose", add("Reshape", doubled, shape), output=output, perm=_CHANNELS_FIRST)
    del graph.node[:]
    graph.node.extend(node for node in nodes if node.name not in bypassed)
