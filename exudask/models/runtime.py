"""Running the ONNX graph in a model's array `onnx`."""

import threading
from functools import lru_cache
from typing import Any

from exudask.arrays import Array
from exudask.errors import ExudaskError
from exudask.models.model import Model

_LOADING = threading.Lock()


class _ByDigest:
    """A model as a cache key: every task unpickles a copy of its own."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __hash__(self) -> int:
        return hash(self.model.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByDigest) and other.model.digest == self.model.digest


def run_network(model: Model, inputs: Array) -> Array:
    """The graph's output for (image, channel, y, x) float32 `inputs`, computed in this thread."""
    with _LOADING:
        session = _session(_ByDigest(model))
    output: Array = session.run(None, {"input": inputs})[0]
    return output


@lru_cache(maxsize=4)
def _session(key: _ByDigest) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Dask owns the cores.
    options.log_severity_level = 4
    try:
        graph = key.model.arrays["onnx"].tobytes()
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # The runtime's errors share no narrower base.
        raise ExudaskError(f"The model for {key.model.method} holds no usable network.") from error
