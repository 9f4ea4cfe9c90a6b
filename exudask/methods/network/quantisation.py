"""The 8-bit form of a network, which runs in half the time."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime import quantization

from exudask.arrays import Array
from exudask.methods.network.layout import drop_unfolding, give_integers, resize_whole_pixels


class _Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Iterable[Array]) -> None:
        self._feeds = ({"input": batch.transpose(0, 3, 1, 2).copy()} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise(graph: Array, batches: Iterable[Array]) -> dict[str, Array]:
    """The integer graph `onnx`, and the `logits` that its outputs stand for.

    Its ranges are the mean extremes over (image, y, x, 3) `batches`.
    """
    with TemporaryDirectory() as folder:
        given, folded, result = (Path(folder, f"{stage}.onnx") for stage in range(3))
        graph.tofile(given)
        quantization.quant_pre_process(given, folded, skip_symbolic_shape=True)
        model = onnx.load(folded)
        drop_unfolding(model.graph)
        for node in model.graph.node:
            node.name = node.output[0]
        quantization.quantize_static(
            model,
            result,
            _Reader(batches),
            # The first convolution and its ReLU are quicker in float, and then clip no input.
            nodes_to_exclude=[node.name for node in model.graph.node[:2]],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            # Without VNNI, x86 sums pairs of products in 16 bits: 7-bit weights cannot overflow.
            reduce_range=True,
            extra_options={"CalibMovingAverage": True},
        )
        model = onnx.load(result)
    resize_whole_pixels(model.graph)
    logits = give_integers(model.graph)
    return {"onnx": np.frombuffer(model.SerializeToString(), np.uint8), "logits": logits}
