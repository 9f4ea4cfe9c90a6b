"""Lazy stacks of photographs: making one, running a kernel over it, and computing it."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.local import get_sync

from exudask.arrays import Array


def stack_of(frame: Array) -> da.Array:
    """A lazy stack of this one frame. `da.from_array` would copy it."""
    name, block = f"frame-{uuid.uuid4().hex}", frame[None]
    return da.Array({(name, *[0] * block.ndim): block}, name, -1, block.dtype, shape=block.shape)


def computed(*stacks: da.Array) -> list[Array]:
    """Compute stacks of one photograph in this thread. Gives each without its `image` axis."""
    # As blocks, since Dask copies a whole array once more.
    blocks = [stack.rechunk(-1).to_delayed(optimize_graph=False).item() for stack in stacks]
    # The synchronous scheduler. Given by name, it makes Dask import all of `distributed`.
    return [block[0] for block in da.compute(*blocks, scheduler=get_sync)]


def computed_parts(stacks: dict[str, da.Array]) -> dict[str, Array]:
    return dict(zip(stacks, computed(*stacks.values()), strict=True))


class Graph:
    """The lazy stacks that `build` makes of one frame, kept to be computed for any frame like it.

    Building a graph of dask-image's filters takes about as long as computing it.
    """

    def __init__(
        self, build: Callable[[da.Array], dict[str, da.Array]], shape: tuple[int, ...]
    ) -> None:
        frames = stack_of(np.broadcast_to(np.uint8(0), shape))
        (self._frame,) = frames.dask
        stacks = {name: stack.rechunk(-1) for name, stack in build(frames).items()}
        self._keys = {name: (stack.name, *[0] * stack.ndim) for name, stack in stacks.items()}
        self._tasks = {key: task for stack in stacks.values() for key, task in stack.dask.items()}

    def computed_parts(self, frame: Array) -> dict[str, Array]:
        blocks = get_sync(self._tasks | {self._frame: frame[None]}, list(self._keys.values()))
        return {name: block[0] for name, block in zip(self._keys, blocks, strict=True)}


def per_image(
    function: Callable[..., Any],
    *stacks: da.Array,
    dtype: type,
    shape: tuple[int, ...] | None = None,
    name: str | None = None,
) -> da.Array:
    """Lazily call `function` on each photograph's part of `stacks`, which are chunked alike.

    Each call returns an array of `shape`: by default the (y, x) of the first stack. A `name`,
    which must be unique to the result, spares Dask from hashing `function`.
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
        name=name,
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
