"""JPEG streams, decoded strictly: libjpeg only warns of damage, and goes on with wrong pixels."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import simplejpeg

from exudask.arrays import Array
from exudask.inputs.incomplete import check_coded

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _JFIF, _ADOBE = 0xDA, 0xE0, 0xEE
_TABLES = (0xC4, 0xCC, 0xDB, 0xDD)
_SEQUENTIAL, _LOSSLESS = (0xC0, 0xC1), 0xC3
_FRAMES = (*_SEQUENTIAL, 0xC2, _LOSSLESS, 0xC9, 0xCA)
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_NO_CONVERSION = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"


class Jpeg:
    """One stream. Only the segments before its first scan are parsed here."""

    def __init__(self, data: bytes) -> None:
        self._data, self._body = data, 2
        self._segments: list[bytes] = []
        while not self._segments or self._segments[-1][1] != _SCAN:
            if not (marker := _MARKER.search(data, self._body)):
                raise ValueError("no scan")
            self._body = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
            self._segments.append(data[marker.start() : self._body])
        self._frame = next(each for each in self._segments if each[1] in _FRAMES)
        self.size = int.from_bytes(self._frame[7:9]), int.from_bytes(self._frame[5:7])
        self.is_lossless = self._frame[1] == _LOSSLESS
        self._bits, self._channels = self._frame[4], self._frame[9]

    @property
    def names_colours(self) -> bool:
        """Whether the stream itself tells RGB from YCbCr. In DICOM, that may be left to a tag."""
        if self._channels != 3:
            return True
        is_subsampled = len(set(self._frame[11::3])) > 1
        is_marked = any(each[1] in (_JFIF, _ADOBE) for each in self._segments)
        return not self.is_lossless and (is_subsampled or is_marked)

    def reduction(self, min_side: int | None) -> int:
        """The other eighths have no vector code, and take longer than the next power of two."""
        if not min_side or self.is_lossless or self._bits != 8:
            return 1
        return next((each for each in (8, 4, 2) if min(self.size) // each >= min_side), 1)

    def samples(self, reduction: int = 1, *, convert: bool = True, check: bool = True) -> Array:
        """RGB, or unless `convert` the channels as stored. Damage raises `ValueError`."""
        convert = convert and not self.is_lossless
        if self._is_oddly_sampled():
            return self._decode_leniently(reduction, check)
        if self._bits == 8 and convert:
            with suppress(ValueError):
                return self._decode(self._data, reduction, check)
        # The first warning ends decoding, so a harmless one would hide damage further on.
        for body in self._bodies():
            with suppress(ValueError):
                # The coded data read the same at any depth, so this checks deeper streams too.
                samples = self._decode(self._head(convert, 8) + body, reduction, check)
                break
        else:
            raise ValueError("damaged")
        if self._bits == 8:
            return samples
        from imagecodecs import jpeg_decode

        return jpeg_decode(self._head(convert, self._bits) + body)

    def _decode(self, data: bytes, reduction: int, check: bool) -> Array:
        width, height = (-(-side // reduction) for side in self.size)
        colours = "GRAY" if self._channels == 1 else "RGB"
        return np.asarray(
            simplejpeg.decode_jpeg(data, colours, min_height=height, min_width=width, strict=check)
        )

    def _is_oddly_sampled(self) -> bool:
        """Such as 4:1:0, which is valid, but which the strict decoder does not take."""
        try:
            simplejpeg.decode_jpeg_header(self._head(True, 8), strict=False)
        except ValueError as error:
            return "subsampling" in str(error)
        return False

    def _decode_leniently(self, reduction: int, check: bool) -> Array:
        from imagecodecs import jpeg_decode

        samples = jpeg_decode(self._data, scale=reduction)
        if check:
            check_coded(self._data, self._body, self._data.index(_END, self._body))
            if (samples[-1, -1] == 128).all():  # libjpeg paints what is missing grey.
                raise ValueError("the data end early")
        return samples

    def _head(self, convert: bool, bits: int) -> bytes:
        """The segments that decoding needs, without stray bytes or metadata."""
        kept = [_START] if convert or self._channels != 3 else [_START, _NO_CONVERSION]
        for segment in self._segments:
            if segment is self._frame:
                kept.append(segment[:4] + bytes([bits]) + segment[5:])
            elif segment[1] == _SCAN and self._frame[1] in _SEQUENTIAL:
                kept.append(segment[:-3] + b"\0\x3f\0")  # Some phones leave these unused bytes 0.
            elif segment[1] in (*_TABLES, _SCAN) or (segment[1] == _ADOBE and convert):
                kept.append(segment)
        return b"".join(kept)

    def _bodies(self) -> Iterator[bytes]:
        """The coded data, and then without the zeros that some encoders pad it with."""
        body, end, _ = self._data[self._body :].partition(_END)
        if end:
            yield body + _END
        elif self._frame[1] not in _SEQUENTIAL:  # Whole scans could be missing unnoticed.
            return
        bare = body.rstrip(b"\0")
        for zeros in range(min(3, len(body) - len(bare) + (not end))):  # A few may be data.
            yield bare + bytes(zeros) + _END
