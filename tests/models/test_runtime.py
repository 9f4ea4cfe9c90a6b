import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest

from exudask.errors import ExudaskError
from exudask.models.model import Model, bundled
from exudask.models.runtime import run_network


def test_threads_and_copies_of_a_model_share_one_session(monkeypatch):
    opened, open_session = [], onnxruntime.InferenceSession
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda *args: opened.append(1) or open_session(*args)
    )
    model = pickle.dumps(Model("not yet loaded", bundled("landmarks").arrays))
    inputs = np.random.default_rng(0).standard_normal((8, 1, 3, 64, 96), np.float32)

    def run(values):
        return run_network(pickle.loads(model), values)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(run, inputs))
    np.testing.assert_array_equal(together, list(map(run, inputs)))
    assert len(opened) == 1


def one_step(name, operator, *operands):
    """A model whose graph has a single node, and calls its input `name`."""
    given, output = (onnx.helper.make_empty_tensor_value_info(each) for each in (name, "out"))
    given.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    constants = [onnx.numpy_helper.from_array(each, f"c{i}") for i, each in enumerate(operands)]
    node = onnx.helper.make_node(operator, [name, *(each.name for each in constants)], ["out"])
    graph = onnx.helper.make_graph([node], "graph", [given], [output], constants)
    opsets = [onnx.helper.make_opsetid("", 17)]
    whole = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    return Model(name, {"onnx": np.frombuffer(whole, np.uint8)})


def test_a_graph_names_its_own_input():
    values = np.arange(12, dtype=np.float32).reshape(1, 3, 2, 2)
    np.testing.assert_array_equal(run_network(one_step("pixel_values", "Neg"), values), -values)


def test_cuda_is_asked_for_where_it_is_offered_but_not_for_8_bit_graphs(monkeypatch):
    asked, open_session = [], onnxruntime.InferenceSession

    def on_cpu(graph, options, providers):
        asked.append(providers[0])
        return open_session(graph, options, providers[-1:])

    offered = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime, "InferenceSession", on_cpu)
    for model in (one_step("a", "Neg"), one_step("b", "QuantizeLinear", np.ones((), np.float32))):
        run_network(model, np.zeros((1, 3, 2, 2), np.float32))
    assert asked == [(offered[0], {"use_tf32": "0"}), offered[1]]


@pytest.mark.parametrize("arrays", [{}, {"onnx": np.arange(99, dtype=np.uint8)}])
def test_a_model_without_a_usable_graph_is_refused(arrays):
    with pytest.raises(ExudaskError, match="no usable network"):
        run_network(Model("net", arrays), np.zeros((1, 3, 32, 32), np.float32))
