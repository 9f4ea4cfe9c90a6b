"""Running a kernel on each photograph of a lazy stack."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from exudask.arrays import Array


def per_image(
    function: Callable[..., Any],
    *stacks: da.Array,
    dtype: type,
    shape: tuple[int, ...] | None = None,
) -> da.Array:
    """Lazily call `function` on each photograph's part of `stacks`, which are chunked alike.

    Each call returns an array of `shape`: by default the (y, x) of the first stack.
    """
    shape = stacks[0].shape[1:3] if shape is None else shape
    axes = {f"out {axis}": length for axis, length in enumerate(shape)}
    indexed = []
    for number, stack in enumerate(stacks):
        indexed += [
            stack.rechunk(dict.fromkeys(range(1, stack.ndim), -1)),
            ("image", *(f"in {number} {axis}" for axis in range(1, stack.ndim))),
        ]
    return da.blockwise(
        partial(_each, function, dtype),
        ("image", *axes),
        *indexed,
        new_axes=axes,
        meta=np.empty((0,) * (1 + len(shape)), dtype),
    )


def _each(function: Callable[..., Any], dtype: type, *blocks: Any) -> Array:
    blocks = tuple(map(_unwrap, blocks))
    results: list[Array] = [
        np.asarray(function(*parts), dtype) for parts in zip(*blocks, strict=True)
    ]
    return results[0][None] if len(results) == 1 else np.stack(results)


def _unwrap(block: Any) -> Any:
    # Dask nests a block in one list for each whole axis. Letting it join them would copy.
    return _unwrap(block[0]) if isinstance(block, list) else block
