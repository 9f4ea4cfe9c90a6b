"""Opening pictures through Pillow, within limits, for photographs and masks alike."""

import io
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cv2
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.inputs import formats
from exudask.inputs.incomplete import INCOMPLETE

MAX_BYTES = 512 * 2**20
MAX_PIXELS = 80_000_000
MAX_PAGES = 1024

_TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 10**6} megapixels: scale it down"
_DAMAGED = "the file is truncated or damaged: copy or export it again"
_CONVERT = "JPEG XL, camera RAW and similar formats are not read: export it as JPEG, PNG or TIFF"
_NOT_A_PICTURE = "not a JPEG, PNG, TIFF, BMP, WebP, JPEG 2000, HEIC, AVIF or DICOM picture"
_PREVIEW_OR_MASK = 0b101  # Bits of a TIFF page's NewSubfileType.
# By EXIF orientation: whether to transpose, and then OpenCV's code for how to flip.
_TURNS = {2: (0, 1), 3: (0, -1), 4: (0, 0), 5: (1, None), 6: (1, 1), 7: (1, -1), 8: (1, 0)}
_IGNORE = ("ignore", None, Warning, re.compile(r"(PIL|pydicom|tifffile|pi_heif)\b"), 0)
_LOGGERS = [
    logging.getLogger(name)
    for name in ("pydicom", "tifffile", "imagecodecs", "PIL.TiffImagePlugin")
]


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise BadPhoto(f"the file is over the limit of {MAX_BYTES >> 20} MiB: save it smaller")


def check_pixels(width: int, height: int, pages: int = 1) -> None:
    if width * height > MAX_PIXELS:
        raise BadPhoto(f"{width} × {height} pixels is {_TOO_MANY_PIXELS}")
    if pages > MAX_PAGES:
        raise BadPhoto(f"over the limit of {MAX_PAGES} pages in one file: split it")
    if min(width, height, pages) < 1:
        raise BadPhoto(_DAMAGED)


@contextmanager
def as_bad_photo(data: bytes) -> Iterator[None]:
    """Blame the file for whatever a decoder raises, in words that cannot quote its header."""
    if not data:
        raise BadPhoto("the file is empty: copy or export it again")
    check_bytes(len(data))
    try:
        with _quietly():
            yield
    except BadPhoto, MemoryError, ImportError:
        raise
    except Image.DecompressionBombError:
        raise BadPhoto(f"the picture is {_TOO_MANY_PIXELS}") from None
    except Exception as error:
        if isinstance(error, cv2.error) and error.code == cv2.Error.StsNoMem:
            raise MemoryError from None
        if formats.needs_converting(data):
            raise BadPhoto(_CONVERT) from None
        if data.startswith(bytes(512)):
            raise BadPhoto(INCOMPLETE) from None
        raise BadPhoto(_DAMAGED if formats.is_picture(data) else _NOT_A_PICTURE) from None


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the decoders' warnings and logs, which can quote a header's values.

    Each call adds an entry and takes one away. `catch_warnings` would put a whole list back,
    and so undo what other threads did meanwhile.
    """
    entries: list[tuple[Any, object]] = [(warnings.filters, _IGNORE)]
    entries += [(logger.filters, _drop) for logger in _LOGGERS]
    for filters, entry in entries:
        filters.insert(0, entry)
    try:
        yield
    finally:
        for filters, entry in entries:
            with suppress(ValueError):  # The host has reset its filters.
                filters.remove(entry)


def _drop(_: logging.LogRecord) -> bool:
    return False


def open_picture(data: bytes, index: int = 0) -> tuple[ImageFile.ImageFile, int]:
    """Page `index` of a file, not yet decoded, and how many pages the file holds."""
    file = io.BufferedReader(io.BytesIO(data))  # Pillow copies a bare BytesIO to measure it.
    if formats.is_heic(data):
        from pi_heif import HeifImageFile  # Registering it would change the host's Pillow.

        image: ImageFile.ImageFile = HeifImageFile(file)
    else:
        image = Image.open(file, formats=formats.PILLOW_FORMATS)
    pages = _pages(image) if isinstance(image, TiffImagePlugin.TiffImageFile) else [image.tell()]
    if not pages:  # Camera RAW files are TIFFs of which Pillow sees only the preview.
        raise BadPhoto(_CONVERT)
    image.seek(pages[index])
    check_pixels(*image.size, len(pages))
    return image, len(pages)


def _pages(image: TiffImagePlugin.TiffImageFile) -> list[int]:
    pages = []
    for page in range(MAX_PAGES + 1):
        try:
            image.seek(page)
        except EOFError:
            break
        if not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
            pages.append(page)
    return pages


def exif_value(image: Image.Image, tag: int) -> object:
    try:
        # PNG's own getexif decodes the whole picture, in case the tags follow it.
        return Image.Image.getexif(image).get(tag)
    except SyntaxError, ValueError, TypeError, OSError:  # Broken tags spoil no pixels.
        return None


def orientation_of(image: Image.Image) -> int:
    """An unloaded picture's EXIF orientation: 1 is upright, and from 5 to 8 the axes swap."""
    value = exif_value(image, ExifTags.Base.Orientation)
    return value if isinstance(value, int) and value in _TURNS else 1


def displayed_size(image: Image.Image) -> tuple[int, int]:
    swaps = orientation_of(image) > 4 and image.format != "TIFF"  # Pillow swaps a TIFF's itself.
    return (image.height, image.width) if swaps else image.size


def turn(samples: Array, orientation: int) -> Array:
    """Stored samples as they are displayed."""
    transposes, flip = _TURNS.get(orientation, (0, None))
    if transposes:
        samples = cv2.transpose(samples)
    return samples if flip is None else cv2.flip(samples, flip, samples if transposes else None)
