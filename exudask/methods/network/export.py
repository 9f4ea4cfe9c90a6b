"""Between PyTorch and ONNX, in both directions.

PyTorch's exporters fold batch normalisation into the convolutions, which fine-tuning needs apart.
Here the initialisers are the state dictionary, and the runtime folds them as it loads.
"""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import fx, nn

from exudask.arrays import Array

_FLOAT = onnx.TensorProto.FLOAT


def to_onnx(network: nn.Module) -> Array:
    """The graph's bytes as uint8, for any size of input. Kernels are rounded to float16."""
    nodes, constants = [], {"twice": np.array([1, 1, 2, 2], np.float32)}
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            constants[name] = tensor.cpu().numpy().astype("f2" if tensor.ndim == 4 else "f4")
            nodes.append(helper.make_node("Cast", [name], [f"{name}:float"], to=_FLOAT))
    first, *steps, _ = fx.symbolic_trace(network).graph.nodes
    names = {step: step.name for step in steps} | {first: "input", steps[-1]: "output"}
    for step in steps:
        inputs, outputs = [names[argument] for argument in step.args], [names[step]]
        if step.op == "call_function":
            nodes.append(helper.make_node({"add": "Add"}[step.target.__name__], inputs, outputs))
        else:
            nodes.append(_node(network.get_submodule(step.target), step.target, inputs, outputs))
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("input", _FLOAT, ["image", 3, "y", "x"])],
        [helper.make_tensor_value_info("output", _FLOAT, [None] * 4)],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return np.frombuffer(model.SerializeToString(), np.uint8)


def load_weights(network: nn.Module, graph: Array) -> None:
    """Give `network` the weights that `to_onnx` stored for one of the same layout."""
    stored = onnx.load_from_string(graph.tobytes()).graph.initializer
    weights = {item.name: torch.tensor(numpy_helper.to_array(item)) for item in stored}
    del weights["twice"]
    network.load_state_dict(weights)


def _node(layer: nn.Module, name: str, inputs: list[str], outputs: list[str]) -> onnx.NodeProto:
    state = layer.state_dict().items()
    inputs = inputs + [f"{name}.{key}:float" for key, value in state if value.is_floating_point()]
    match layer:
        case nn.Conv2d():
            shape = {"kernel_shape": layer.kernel_size, "strides": layer.stride}
            return helper.make_node("Conv", inputs, outputs, pads=layer.padding * 2, **shape)
        case nn.BatchNorm2d():
            return helper.make_node("BatchNormalization", inputs, outputs, epsilon=layer.eps)
        case nn.ReLU():
            return helper.make_node("Relu", inputs, outputs)
        case nn.Upsample():
            rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return helper.make_node("Resize", [*inputs, "", "twice"], outputs, **rule)
        case nn.PixelShuffle():
            size = layer.upscale_factor
            return helper.make_node("DepthToSpace", inputs, outputs, blocksize=size, mode="CRD")
    raise TypeError(f"{type(layer).__name__} has no ONNX form here")
