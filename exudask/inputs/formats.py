"""Telling photographs from other files, by name or by first bytes."""

import re

#: The formats that Pillow is allowed to try, by its own names.
PILLOW_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000", "GIF", "PPM", "AVIF")
HEAD_BYTES = 132

_READABLE = (
    "jpg jpeg jpe jfif png tif tiff bmp webp jp2 j2k j2c jpx jpf gif ppm pgm pbm pnm "
    "heic heif hif avif"
)
_DICOM = "dcm dicom dic"
# These cannot be decoded, but passing over them would hide a patient's photograph.
_UNREADABLE = "jxl psd cr2 cr3 crw nef nrw arw dng orf raf rw2 pef srw raw"
_PICTURE_ENDINGS = frozenset(f"{_READABLE} {_DICOM} {_UNREADABLE}".split())

_DICOM_HEAD = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x16]\0([A-Z]{2}|.\0\0\0)", re.DOTALL)
_CONVERTIBLE_HEAD = re.compile(
    rb"....ftypcrx |\xff\x0a|\0\0\0\x0cJXL |8BPS|FUJIFILM|IIRO|IIU\0", re.DOTALL
)
_READABLE_HEAD = re.compile(
    rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|BM....\0\0\0\0|RIFF....WEBP|GIF8[79]a"
    rb"|....ftyp(hei|hev|m[is]f1|avi[fs])"
    rb"|\0\0\0\x0cjP  |\xff\x4f\xff\x51|P[56]\s+(#|\d+\s+\d+\s+\d+\s)",
    re.DOTALL,
)


def has_picture_extension(name: str) -> bool:
    _, dot, ending = name.rpartition(".")
    return bool(dot) and ending.lower() in _PICTURE_ENDINGS


def without_picture_extension(name: str) -> str:
    return name.rpartition(".")[0] if has_picture_extension(name) else name


def is_dicom(head: bytes) -> bool:
    """Whether a file starts as DICOM does, with or without the preamble."""
    return bool(_DICOM_HEAD.match(head))


def is_heic(head: bytes) -> bool:
    """HEIC and AVIF share a container, whose first box lists the codecs."""
    brands = head[8 : min(HEAD_BYTES, int.from_bytes(head[:4]))]
    return head[4:8] == b"ftyp" and b"avif" not in brands and b"avis" not in brands


def needs_converting(head: bytes) -> bool:
    """Whether a file starts as a picture in a format that is not decoded, such as camera RAW."""
    return bool(_CONVERTIBLE_HEAD.match(head))


def is_picture(head: bytes) -> bool:
    """Whether a file's first `HEAD_BYTES` are those of a picture, readable or not."""
    return bool(_READABLE_HEAD.match(head)) or is_dicom(head) or needs_converting(head)
