"""A user's `.onnx` file as a `Model`, which a store can then keep like any other."""

from pathlib import Path

import numpy as np
import onnx
from onnx.external_data_helper import uses_external_data

from exudask.errors import ExudaskError, UsageError
from exudask.inputs.locations import is_url, locate, printable, to_address
from exudask.models.model import Model


def read_onnx(path: str | Path, method: str) -> Model:
    """Its parameter `side` is the one that the graph fixes, or 0."""
    (system, location), name = locate(str(path)), printable(str(path))
    is_remote = is_url(to_address(str(path)))
    try:
        # PyTorch puts the weights in a second file, which loading by path takes in.
        network = (
            onnx.load_from_string(system.cat_file(location))
            if is_remote
            else onnx.load(location, "protobuf")
        )
    except FileNotFoundError, IsADirectoryError, NotADirectoryError:
        raise ExudaskError(f"There is no model file at {name}.") from None
    except onnx.checker.ValidationError as error:
        raise ExudaskError(f"{name} needs the file of its weights beside it.") from error
    except ExudaskError, OSError:
        raise
    except Exception as error:  # Protobuf's errors share no narrower base.
        raise ExudaskError(f"{name} is damaged, or is not an ONNX graph.") from error
    if any(map(uses_external_data, network.graph.initializer)):
        raise UsageError(f"{name} keeps its weights in another file: copy both to a disk.")

    weights = {each.name for each in network.graph.initializer}
    inputs = [each.type.tensor_type for each in network.graph.input if each.name not in weights]
    shapes = [[axis.dim_value or "any" for axis in each.shape.dim] for each in inputs]
    match shapes:
        case [[1 | "any", 3 | "any", rows, columns]] if rows == columns:
            if inputs[0].elem_type != onnx.TensorProto.FLOAT:
                raise UsageError(f"{name} must take float32 pixels: export it in full precision.")
            graph = np.frombuffer(network.SerializeToString(), np.uint8)
            return Model(method, {"onnx": graph}, {"side": 0 if rows == "any" else rows})
    given = " and ".join(f"({', '.join(map(str, shape))})" for shape in shapes) or "nothing"
    raise UsageError(f"{name} must take one input of (image, 3, side, side), and takes {given}.")
