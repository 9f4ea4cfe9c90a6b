"""Running the ONNX graph in a model's array `onnx`."""

import threading
from functools import lru_cache
from typing import Any

from exudask.arrays import Array
from exudask.errors import ExudaskError
from exudask.models.model import Model

_CUDA = "CUDAExecutionProvider"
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
    """The graph's first output for (image, channel, y, x) float32 `inputs`.

    It is computed in this thread, or on the GPU where ONNX Runtime has its CUDA provider.
    """
    with _LOADING:
        session = _session(_ByDigest(model))
    output: Array = session.run(None, {session.get_inputs()[0].name: inputs})[0]
    return output


@lru_cache(maxsize=4)
def _session(key: _ByDigest) -> Any:
    import onnxruntime

    # For a host that imported it before exudask could set ORT_DISABLE_TELEMETRY, and for Windows.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Dask owns the cores.
    options.log_severity_level = 4
    try:
        graph = key.model.arrays["onnx"].tobytes()
        providers: list[Any] = ["CPUExecutionProvider"]
        # CUDA runs an 8-bit graph in floats, and a result should not depend on its worker.
        if _CUDA in onnxruntime.get_available_providers() and b"QuantizeLinear" not in graph:
            onnxruntime.preload_dlls()
            providers.insert(0, (_CUDA, {"use_tf32": "0"}))
        return onnxruntime.InferenceSession(graph, options, providers)
    except Exception as error:  # The runtime's errors share no narrower base.
        raise ExudaskError(f"The model for {key.model.method} holds no usable network.") from error
