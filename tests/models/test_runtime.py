import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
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


@pytest.mark.parametrize("arrays", [{}, {"onnx": np.arange(99, dtype=np.uint8)}])
def test_a_model_without_a_usable_graph_is_refused(arrays):
    with pytest.raises(ExudaskError, match="no usable network"):
        run_network(Model("net", arrays), np.zeros((1, 3, 32, 32), np.float32))
