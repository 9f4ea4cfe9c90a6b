"""DICOM photographs, through pydicom. No error or log quotes a header's values."""

import io
import logging
import math
import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.valuerep import DT

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.inputs.pictures import check_pixels

PALETTE = "PALETTE COLOR"
_OPHTHALMIC = (
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
)

# Its log quotes a header's values.
logging.getLogger("pydicom").propagate = False


def read(data: bytes, *, pixels: bool) -> Dataset:
    tags = pydicom.dcmread(io.BytesIO(data), stop_before_pixels=not pixels, force=True)
    if "Rows" not in tags:
        raise BadPhoto("this DICOM file holds no picture, or is truncated: export it again")
    check_pixels(*extent(tags))
    if "TransferSyntaxUID" not in tags.file_meta:
        implicit = tags.original_encoding[0]
        plain = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        tags.file_meta.TransferSyntaxUID = plain
    return tags


def extent(tags: Dataset) -> tuple[int, int, int]:
    """Width, height and the number of frames."""
    return int(tags.Columns), int(tags.Rows), int(tags.get("NumberOfFrames") or 1)


def laterality(tags: Dataset) -> str:
    side = str(tags.get("ImageLaterality") or tags.get("Laterality")).strip().upper()
    return side if side in ("R", "L", "B") else ""


def scale(tags: Dataset) -> float | None:
    """Millimetres of retina a pixel. Outside ophthalmic photography the tag means other things."""
    if tags.get("Modality") != "OP" and tags.get("SOPClassUID") not in _OPHTHALMIC:
        return None
    try:
        down, across = map(float, tags.PixelSpacing)
    except AttributeError, TypeError, ValueError:
        return None
    # Converters write placeholders, such as 1 mm or a screen's dots an inch.
    is_plausible = 4 <= down * min(extent(tags)[:2]) <= 30
    return (
        (down + across) / 2 if is_plausible and math.isclose(down, across, rel_tol=0.01) else None
    )


def patient(tags: Dataset) -> str:
    value = tags.get("PatientID") or ""
    return (value if isinstance(value, str) else "\\".join(value)).strip(" \0")


def taken_at(tags: Dataset) -> datetime | None:
    """The content's date comes last, since a converter sets it to the day of conversion."""
    moments = [(str(tags.get("AcquisitionDateTime") or ""), "")] + [
        (str(tags.get(f"{event}Date") or ""), str(tags.get(f"{event}Time") or ""))
        for event in ("Acquisition", "Study", "Series", "Content")
    ]
    for date, time in moments:
        # Old files write 2024.03.09 and 14:22:31.
        date = re.sub(r"^(\d{4})[.-](\d\d)[.-]", r"\1\2", date.strip())
        if re.match(r"(19[5-9]|20\d)\d{5}", date):  # Not a part of a date, nor a placeholder.
            for text in (date + time.strip().replace(":", ""), date):
                with suppress(ValueError):
                    return datetime.combine((moment := DT(text)).date(), moment.time())
    return None


def ordinary_jpeg(tags: Dataset, index: int) -> bytes | None:
    """Frame `index`, if it is a JPEG like any other: those decode faster, and at reduced size."""
    if tags.file_meta.TransferSyntaxUID != uid.JPEGBaseline8Bit:
        return None
    if not tags.PhotometricInterpretation.startswith("YBR"):
        return None
    return get_frame(tags.PixelData, index, number_of_frames=extent(tags)[2])


def samples(tags: Dataset, index: int) -> Array:
    """Frame `index` as (y, x) grey or (y, x, 3) RGB, at the file's own bit depth."""
    syntax = tags.file_meta.TransferSyntaxUID
    if not _can_decode(syntax):
        name = syntax.name if syntax in uid.AllTransferSyntaxes else "private"
        raise BadPhoto(
            f"this DICOM compression ({name}) is not read: export it uncompressed, "
            "or as baseline JPEG or JPEG 2000"
        )
    frame = get_decoder(syntax).as_array(tags, index=index)[0]
    if tags.PhotometricInterpretation == PALETTE:
        frame = apply_color_lut(frame, tags)
    return np.asarray(frame)


def _can_decode(syntax: uid.UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False
