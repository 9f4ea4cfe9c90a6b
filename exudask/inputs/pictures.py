"""Opening pictures through Pillow, within limits, for photographs and masks alike."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import ExifTags, Image, TiffImagePlugin

from exudask.errors import BadPhoto
from exudask.inputs import formats

MAX_BYTES = 512 * 2**20
MAX_PIXELS = 80_000_000
MAX_FRAMES = 1024

_TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 10**6} megapixels: scale it down"
_DAMAGED = "the file is truncated or damaged: copy or export it again"
_CONVERT = "HEIC, camera RAW and similar formats are not read: export it as JPEG, PNG or TIFF"
_NOT_A_PICTURE = "not a JPEG, PNG, TIFF, BMP, WebP, JPEG 2000 or DICOM picture"
_PREVIEW_OR_MASK = 0b101  # Bits of a TIFF page's NewSubfileType.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Their warnings can quote a header's values. A filter round each call would not be thread-safe.
warnings.filterwarnings("ignore", module=r"(PIL|pydicom)\b")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise BadPhoto(f"the file is over the limit of {MAX_BYTES >> 20} MiB: save it smaller")


def check_pixels(width: int, height: int, frames: int = 1) -> None:
    if width * height > MAX_PIXELS:
        raise BadPhoto(f"{width} × {height} pixels is {_TOO_MANY_PIXELS}")
    if frames > MAX_FRAMES:
        raise BadPhoto(f"over the limit of {MAX_FRAMES} frames in one file: split it")
    if min(width, height, frames) < 1:
        raise BadPhoto(_DAMAGED)


@contextmanager
def as_bad_photo(data: bytes) -> Iterator[None]:
    """Blame the file for whatever a decoder raises, in words that cannot quote its header."""
    if not data:
        raise BadPhoto("the file is empty: copy or export it again")
    check_bytes(len(data))
    try:
        yield
    except BadPhoto, MemoryError, ImportError:
        raise
    except Image.DecompressionBombError:
        raise BadPhoto(f"the picture is {_TOO_MANY_PIXELS}") from None
    except Exception:
        if formats.needs_converting(data):
            raise BadPhoto(_CONVERT) from None
        raise BadPhoto(_DAMAGED if formats.is_picture(data) else _NOT_A_PICTURE) from None


def open_picture(data: bytes, index: int = 0) -> tuple[Image.Image, int]:
    """Picture `index` of a file, not yet decoded, and how many pictures the file holds."""
    image = Image.open(io.BytesIO(data), formats=formats.PILLOW_FORMATS)
    pages = _pages(image) if isinstance(image, TiffImagePlugin.TiffImageFile) else [0]
    if not pages:  # Camera RAW files are TIFFs of which Pillow sees only the preview.
        raise BadPhoto(_CONVERT)
    image.seek(pages[index])
    check_pixels(*image.size, len(pages))
    if isinstance(image, TiffImagePlugin.TiffImageFile) and _has_deep_planes(image):
        raise BadPhoto("16-bit colour in separate planes is not read: save it interleaved")
    return image, len(pages)


def _has_deep_planes(image: TiffImagePlugin.TiffImageFile) -> bool:
    """Pillow and OpenCV both scramble this layout, without an error."""
    bits = image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))
    is_planar = image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2
    return bool(is_planar and len(bits) > 1 and bits[0] > 8)


def _pages(image: TiffImagePlugin.TiffImageFile) -> list[int]:
    pages = []
    for page in range(MAX_FRAMES + 1):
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


def display_turn(image: Image.Image) -> Image.Transpose | None:
    """What is left to do to show an unloaded picture upright. Pillow turns TIFFs itself."""
    orientation = None if image.format == "TIFF" else exif_value(image, ExifTags.Base.Orientation)
    return _TURNS.get(orientation) if isinstance(orientation, int) else None
