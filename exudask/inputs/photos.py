"""Turning a file's bytes into RGB pixels."""

import math
from dataclasses import dataclass
from datetime import datetime

from PIL import ExifTags, JpegImagePlugin

from exudask.arrays import Array
from exudask.inputs import colours, formats, plain_pixels
from exudask.inputs.jpeg import Jpeg
from exudask.inputs.pictures import (
    as_bad_photo,
    displayed_size,
    exif_value,
    open_picture,
    orientation_of,
    turn,
)
from exudask.inputs.samples import read_samples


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
    """Read the header of a file's page `index`, decoding no pixels. Raises `BadPhoto`."""
    with as_bad_photo(data):
        if formats.is_dicom(data):
            from exudask.inputs import dicom

            tags = dicom.read(data)
            camera = _model_name(tags.get("ManufacturerModelName"))
            return Header(*dicom.extent(tags), dicom.laterality(tags), camera, dicom.scale(tags))
        image, pages = open_picture(data, index)
        camera = _model_name(exif_value(image, ExifTags.Base.Model))
        return Header(*displayed_size(image), pages, camera=camera)


def read_identifiers(data: bytes) -> Identifiers:
    """What a DICOM header says of the patient. Other formats say nothing. Raises `BadPhoto`."""
    if not formats.is_dicom(data):
        return Identifiers()
    with as_bad_photo(data):
        from exudask.inputs import dicom

        tags = dicom.read(data)
        eye = dicom.laterality(tags).replace("B", "")
        return Identifiers(dicom.patient(tags), eye, dicom.taken_at(tags))


def decode(
    data: bytes, *, index: int = 0, min_side: int | None = None, check: bool = True
) -> Decoded:
    """Decode page `index` of a file, reduced as far as keeps its shorter side at `min_side`.

    Only JPEG is ever reduced. Raises `BadPhoto`, unless `check` is off and a damaged file can
    still be shown.
    """
    with as_bad_photo(data):
        if formats.is_dicom(data):
            from exudask.inputs import dicom, dicom_pixels

            tags = dicom.read(data)
            rgb, reduction = dicom_pixels.decode_page(tags, index, min_side, check=check)
            colours.apply_profile(rgb, tags.get("ICCProfile"))
            return Decoded(rgb, *dicom.extent(tags)[:2], reduction)
        image = open_picture(data, index)[0]
        if (plain := plain_pixels.unpack(data)) is not None:
            return Decoded(plain, *image.size)
        size, orientation, reduction = displayed_size(image), orientation_of(image), 1
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            jpeg = Jpeg(data)
            reduction = jpeg.reduction(min_side)
            if orientation > 1:  # A last, partial pixel would come first, and shift the others.
                reduction = math.gcd(reduction, *size)
            rgb = colours.to_rgb8(jpeg.samples(reduction, check=check))
        else:
            rgb = colours.to_rgb8(read_samples(image, data, check=check))
        if image.mode == "P":
            colours.check_palette(rgb)
        colours.apply_profile(rgb, image.info.get("icc_profile"))
        return Decoded(turn(rgb, orientation), *size, reduction)


def _model_name(value: object) -> str:
    text = value.partition("\0")[0] if isinstance(value, str) else ""
    return "".join(filter(str.isprintable, text)).strip()[:64]
