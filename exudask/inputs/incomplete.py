"""Finding the zeros that an unfinished copy leaves in a file that was allocated in full.

These formats have no checksum, and their decoders take zeros for pixels.
"""

from collections.abc import Iterable

import numpy as np

from exudask.arrays import Array
from exudask.errors import BadPhoto

INCOMPLETE = "the file is incomplete, with zeros for a part of its picture: copy it again"
_HOLE = bytes(4096)
_STEP = 4  # Between the columns that are looked at.
# How much more of the field's diameter a real photograph may lack at one end than at the other.
_LOPSIDED = 0.06


def check_container(data: bytes, metadata: Iterable[object] = ()) -> None:
    """Check a JPEG 2000, WebP, AVIF or HEIC file, whose `metadata` may be padded with zeros."""
    allowed = sum(each.count(_HOLE) for each in metadata if isinstance(each, bytes))
    check_coded(data, *_coded_span(data), allowed)


def check_coded(data: bytes, start: int = 0, end: int | None = None, allowed: int = 0) -> None:
    """These compressors never write a long run of zeros, as JPEG does for a black border."""
    if data.count(_HOLE, start, end) > allowed:
        raise BadPhoto(INCOMPLETE)


def _coded_span(data: bytes) -> tuple[int, int]:
    if data.startswith(b"RIFF"):
        return 0, 8 + int.from_bytes(data[4:8], "little")
    if data.startswith(b"\xff\x4f"):
        end = data.rfind(b"\xff\xd9")
        return 0, end if end > 0 else len(data)
    start = 0
    while (length := int.from_bytes(data[start : start + 4])) >= 8:
        if data[start + 4 : start + 8] in (b"mdat", b"jp2c"):
            return start, start + length
        start += length
    return start, len(data)


def check_uncompressed(
    samples: Array, *, page: int = 0, planar: bool = False, tile: int = 1
) -> None:
    """Check (y, x) or (y, x, channel) samples, in the file's order of rows.

    A black border is zeros too, but it begins where a row begins, and round a field that is as
    whole at this end as at the other. `tile` is how many rows the file stores together.
    """
    samples = np.atleast_3d(samples)
    written = _written_rows(samples[..., :3][..., -1:] if planar else samples)  # Blue is last.
    if written.all():
        return
    brightness = samples[:, ::_STEP, 0]
    if not brightness.any():
        if page and not written.any():  # A first page is taken for a blank photograph.
            raise BadPhoto(INCOMPLETE)
        return
    lit = brightness > brightness.max() / 16
    chords = _STEP * np.count_nonzero(lit, axis=1)
    if planar and np.mean(~written & (chords > chords.max() / 2)) > 0.02:
        raise BadPhoto(INCOMPLETE)
    stops = np.flatnonzero(written[:-1] & ~written[1:])
    # Tiles are written from left to right, so their first row shows where that stopped.
    for row in {*stops, *(stops // tile * tile)}:
        is_wide = row >= 9 and min(chords[row - 9], chords[row - 1]) > chords.max() / 2
        if is_wide and _stops_short(samples[row], lit[row - 1], lit[row - 9]):
            raise BadPhoto(INCOMPLETE)
    if written[-1] or not len(stops):
        return
    last = chords[max(0, stops[-1] - tile) : stops[-1] + 1].max()
    if min(chords[0], last) >= samples.shape[1]:  # Lit from edge to edge, with no border.
        missing = len(samples) - stops[-1]
    else:  # The rows beyond the last chord's mirror image.
        mirror = np.argmax(chords >= 0.98 * last)
        missing = np.count_nonzero(chords[:mirror] > chords.max() / 4) - tile
    if missing > _LOPSIDED * chords.max():
        raise BadPhoto(INCOMPLETE)


def _written_rows(samples: Array) -> Array:
    written = samples[:, ::32].any(axis=(1, 2))
    for row in np.flatnonzero(~written):
        written[row] = np.count_nonzero(samples[row]) > 0
    return np.asarray(written)


def _stops_short(row: Array, lit_before: Array, lit_earlier: Array) -> bool:
    """Whether a row's samples end far short of a steady edge in the rows before it."""
    before, earlier = (_STEP * np.flatnonzero(lit)[-1] for lit in (lit_before, lit_earlier))
    return bool(before - np.nonzero(row)[0].max(initial=0) > 8 + 4 * abs(before - earlier))
