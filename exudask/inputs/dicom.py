"""DICOM headers, through pydicom. No error quotes their values."""

import io
import math
import re
import zlib
from contextlib import suppress
from datetime import datetime

from pydicom import Dataset, FileDataset, uid
from pydicom.filereader import read_partial
from pydicom.valuerep import DT

from exudask.errors import BadPhoto
from exudask.inputs.pictures import check_bytes, check_pixels

_PIXEL_DATA = 0x7FE00010
_OPHTHALMIC = (
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
)


def read(data: bytes) -> FileDataset:
    """The header. Its `buffer` is left at the pixels, of which nothing is copied."""
    if uid.DeflatedExplicitVRLittleEndian.encode() in data[:1024]:
        _check_inflated_size(data)
    # Zeros would be read as empty elements, eight bytes at a time.
    tags = read_partial(io.BytesIO(data), lambda tag, *_: not 0 < tag < _PIXEL_DATA, force=True)
    if "Rows" not in tags:
        raise BadPhoto("this DICOM file holds no picture, or is truncated: export it again")
    check_pixels(*extent(tags))
    if "TransferSyntaxUID" not in tags.file_meta:
        implicit = tags.original_encoding[0]
        plain = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        tags.file_meta.TransferSyntaxUID = plain
    return tags


def _check_inflated_size(data: bytes) -> None:
    """pydicom inflates a whole data set at once, whatever its size."""
    inflater, size, step = zlib.decompressobj(-zlib.MAX_WBITS), 0, 2**14
    with suppress(zlib.error):
        for start in range(144 + int.from_bytes(data[140:144], "little"), len(data), step):
            size += len(inflater.decompress(data[start : start + step]))
            check_bytes(size)
            if inflater.eof:
                break


def extent(tags: Dataset) -> tuple[int, int, int]:
    """Width, height and the number of pages, which DICOM calls frames."""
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
