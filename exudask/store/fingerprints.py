"""Numbers that stand for texts. A million of them are matched far sooner, in far less memory."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array

_LONGEST, _AT_ONCE = 256, 2**14
_FACTORS = np.frombuffer(hashlib.shake_128().digest(_LONGEST), np.uint64) | np.uint64(1)


def fingerprints(texts: pa.Array | pa.ChunkedArray) -> Array:
    """A uint64 hash of each text's last 256 bytes. Null is as empty.

    Two ids share one about as seldom as two photographs share an id. Nothing stores them.
    """
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    parts = (each[at : at + _AT_ONCE] for each in chunks for at in range(0, len(each), _AT_ONCE))
    return np.concatenate([np.empty(0, np.uint64), *map(_hashed, parts)])


def _hashed(texts: pa.Array) -> Array:
    texts = pc.fill_null(texts, "") if texts.null_count else texts
    lengths = np.asarray(pc.binary_length(texts))
    width = min(_LONGEST, 8 * max(1, -(-int(lengths.max()) // 8)))
    if lengths.min() < width:
        texts = pc.ascii_lpad(texts, width, "\0")
    if lengths.max() > width:
        texts = pc.binary_slice(texts.cast(pa.binary()), -width)
    even = texts.cast(pa.binary()).cast(pa.binary(width))
    words = np.frombuffer(even.buffers()[1], np.uint64, len(even) * width // 8, even.offset * width)
    mixed = words ^ (words >> np.uint64(29))  # A product alone carries no high bit downwards.
    return np.asarray(mixed.reshape(len(even), -1) @ _FACTORS[-width // 8 :])


def repeated(numbers: Array) -> Array:
    """Which of them occur more than once. Where few do, sorting tells far sooner than grouping."""
    ordered = np.sort(numbers)
    again = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(again):
        return np.zeros(len(numbers), bool)
    return np.asarray(pc.is_in(pa.array(numbers), pa.array(again)))
