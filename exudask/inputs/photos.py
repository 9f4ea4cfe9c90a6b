"""Turning a file's bytes into RGB pixels."""

from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np
from PIL import ExifTags, Image

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.inputs import formats
from exudask.inputs.pictures import as_bad_photo, display_turn, exif_value, open_picture

_STRIP = 32
_DEEP_FORMATS = ("TIFF", "PNG", "JPEG2000")
_KEEPS_AXES = (
    None,
    Image.Transpose.FLIP_LEFT_RIGHT,
    Image.Transpose.FLIP_TOP_BOTTOM,
    Image.Transpose.ROTATE_180,
)


@dataclass(frozen=True)
class Header:
    """What a file says of itself. Sizes are one page's, as displayed after EXIF rotation.

    `laterality` is DICOM's letter: R, L, B for both, or empty. `mm_per_pixel` is DICOM's Pixel
    Spacing, where it can be a distance on the retina.
    """

    width: int
    height: int
    pages: int = 1
    laterality: str = ""
    camera: str = ""
    mm_per_pixel: float | None = None


@dataclass(frozen=True, repr=False)
class Identifiers:
    """Whose photograph it is, of which eye (L, R or empty), and when, in the clinic's own time."""

    patient: str = ""
    eye: str = ""
    taken_at: datetime | None = None


@dataclass(frozen=True)
class Decoded:
    """`rgb` is (y, x, 3) uint8; each of its pixels spans `reduction` pixels of the original."""

    rgb: Array
    width: int
    height: int
    reduction: float = 1


def read_header(data: bytes, *, index: int = 0) -> Header:
    """Read the header of a file's picture `index`, decoding no pixels. Raises `BadPhoto`."""
    with as_bad_photo(data):
        if formats.is_dicom(data):
            from exudask.inputs import dicom

            tags = dicom.read(data, pixels=False)
            camera = _model_name(tags.get("ManufacturerModelName"))
            return Header(*dicom.extent(tags), dicom.laterality(tags), camera, dicom.scale(tags))
        image, pages = open_picture(data, index)
        width, height = _displayed_size(image, display_turn(image))
        camera = _model_name(exif_value(image, ExifTags.Base.Model))
        return Header(width, height, pages, camera=camera)


def read_identifiers(data: bytes) -> Identifiers:
    """What a DICOM header says of the patient. Other formats say nothing. Raises `BadPhoto`."""
    if not formats.is_dicom(data):
        return Identifiers()
    with as_bad_photo(data):
        from exudask.inputs import dicom

        tags = dicom.read(data, pixels=False)
        eye = dicom.laterality(tags).replace("B", "")
        return Identifiers(dicom.patient(tags), eye, dicom.taken_at(tags))


def decode(data: bytes, *, index: int = 0, min_side: int | None = None) -> Decoded:
    """Decode picture `index` of a file, reduced as far as keeps its shorter side at `min_side`.

    Only JPEG is ever reduced. Raises `BadPhoto`.
    """
    with as_bad_photo(data):
        if not formats.is_dicom(data):
            image = open_picture(data, index)[0]
            return _decode_picture(image, data, display_turn(image), min_side)
        from exudask.inputs import dicom

        tags = dicom.read(data, pixels=True)
        if jpeg := dicom.ordinary_jpeg(tags, index):
            return _decode_picture(open_picture(jpeg)[0], jpeg, None, min_side)
        rgb = _to_rgb8(dicom.samples(tags, index))
        if tags.PhotometricInterpretation == dicom.PALETTE:
            _check_palette(rgb)
        return Decoded(rgb, rgb.shape[1], rgb.shape[0])


def _model_name(value: object) -> str:
    text = value.partition("\0")[0] if isinstance(value, str) else ""
    return "".join(filter(str.isprintable, text)).strip()[:64]


def _displayed_size(image: Image.Image, turn: Image.Transpose | None) -> tuple[int, int]:
    return image.size if turn in _KEEPS_AXES else (image.height, image.width)


def _decode_picture(
    image: Image.Image, data: bytes, turn: Image.Transpose | None, min_side: int | None
) -> Decoded:
    width, height = _displayed_size(image, turn)
    longest = max(image.size)
    if min_side:
        image.draft("RGB", (min_side, min_side))
    rgb = _pixels(image)
    if image.mode == "P":
        _check_palette(rgb)
    if image.format in _DEEP_FORMATS and image.mode in ("RGB", "RGBA") and rgb.max() < 64:
        rgb = _with_low_bits(rgb, data, image.tell())
    if turn is not None:
        rgb = np.asarray(Image.fromarray(rgb).transpose(turn))
    return Decoded(rgb, width, height, round(longest / max(rgb.shape)))


def _check_palette(rgb: Array) -> None:
    """A coarse palette breaks smooth retina into islands, and light ones look like exudates."""
    rows = np.ascontiguousarray(rgb[::4])
    steps = np.abs(np.diff(rows[..., 1].astype(np.int16)))
    usual = np.median(steps[steps > 0]) if steps.any() else 0
    if usual > 4 or (usual > 1 and Image.fromarray(rows).getcolors(200) is not None):
        raise BadPhoto("its palette has too few colours: export it in full colour")


def _with_low_bits(rgb: Array, data: bytes, page: int) -> Array:
    """Pillow keeps the top 8 of a colour's 16 bits, which is too few where only 12 are in use."""
    encoded = np.frombuffer(data, np.uint8)
    read, pages = cv2.imdecodemulti(encoded, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    if not read or pages[0].dtype != np.uint16:
        return rgb
    return _to_rgb8(pages[0][..., 2::-1])


def _pixels(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):
        return _to_rgb8(np.asarray(image))
    if image.has_transparency_data:
        # Whatever colour hides under a transparent surround is no part of the photograph.
        rgba = np.asarray(image.convert("RGBA"))
        return np.asarray(rgba[..., :3] * (rgba[..., 3:] > 0))
    # In strips, since Pillow exports a whole picture through two more copies of it.
    rgb = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP):
        strip = image.crop((0, top, image.width, min(image.height, top + _STRIP)))
        rgb[top : top + _STRIP] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return rgb


def _to_rgb8(samples: Array) -> Array:
    """Scale grey or RGB samples by the bits that they use: 16-bit files often hold 10 to 14."""
    if samples.dtype != np.uint8:
        top = float(np.nan_to_num(samples.max()))
        ranges = (1,) * (samples.dtype.kind == "f") + (255, 1023, 4095, 16383, 65535)
        full = next((each for each in ranges if top <= each), top)
        samples = cv2.convertScaleAbs(samples.astype(np.float32), alpha=255 / full)
    if samples.ndim == 2:
        return cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB)
    return np.ascontiguousarray(samples[..., :3])
