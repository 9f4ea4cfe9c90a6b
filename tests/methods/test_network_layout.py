import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from exudask.methods.network.layout import resize_whole_pixels
from exudask.models.model import Model, bundled
from exudask.models.runtime import run_network


def quantised_resize():
    """The step, between the quantising nodes that a real network has round it."""
    scale = ["scale", "zero"]
    rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    steps = [
        ("QuantizeLinear", scale, {}),
        ("DequantizeLinear", scale, {}),
        ("Resize", ["", "twice"], rule),
        ("QuantizeLinear", scale, {}),
        ("DequantizeLinear", scale, {}),
    ]
    nodes = [
        helper.make_node(kind, [f"v{n}", *more], [f"v{n + 1}"], f"node {n}", **attributes)
        for n, (kind, more, attributes) in enumerate(steps)
    ]
    constants = {"scale": np.float32(1), "zero": np.uint8(0), "twice": np.float32([1, 1, 2, 2])}
    ends = ([helper.make_tensor_value_info(v, onnx.TensorProto.FLOAT, None)] for v in ("v0", "v5"))
    tensors = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "test", *ends, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def kinds(model):
    return {node.op_type for node in model.graph.node}


@pytest.mark.parametrize("shape", [(1, 4, 1, 1), (1, 4, 3, 7), (2, 4, 6, 2)])
def test_the_quicker_resize_repeats_each_pixel(shape):
    values = np.random.default_rng(0).integers(256, size=shape).astype(np.float32)
    quick = quantised_resize()
    resize_whole_pixels(quick.graph)
    assert "Resize" not in kinds(quick)
    model = Model("x", {"onnx": np.frombuffer(quick.SerializeToString(), np.uint8)})
    np.testing.assert_array_equal(run_network(model, values), values.repeat(2, 2).repeat(2, 3))


def test_the_bundled_network_has_the_quicker_forms():
    network = onnx.load_from_string(bundled("net").arrays["onnx"].tobytes())
    assert not kinds(network) & {"Resize", "DepthToSpace"}
