"""One page of a DICOM file as RGB, without a copy of the others."""

import math
from typing import Any

import numpy as np
from pydicom import FileDataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.inputs import colours, incomplete
from exudask.inputs.dicom import extent
from exudask.inputs.jpeg import Jpeg

# With the retired ones, such as progressive JPEG.
_JPEG = [f"1.2.840.10008.1.2.4.{number}" for number in (50, 51, 53, 55, 57, 70)]
_PIXEL_DATA = (b"\xe0\x7f\x10\0", b"\x7f\xe0\0\x10")


def decode_page(
    tags: FileDataset, index: int, min_side: int | None, *, check: bool
) -> tuple[Array, int]:
    """(y, x, 3) uint8 and its reduction, from a header that has just been read."""
    syntax, model = tags.file_meta.TransferSyntaxUID, tags.PhotometricInterpretation
    source: Any = tags.buffer
    element = source.read(8 if tags.original_encoding[0] else 12)
    if not element.startswith(_PIXEL_DATA):
        raise ValueError("no pixels")
    reduction, may_be_ybr = 1, tags.SamplesPerPixel == 3
    # What is stored without loss is never subsampled, so there YBR_FULL_422 is a stale tag.
    is_ybr = model == "YBR_FULL"
    if syntax in _JPEG:
        jpeg = Jpeg(_stream(tags, index))
        _check_size(tags, *jpeg.size)
        reduction, may_be_ybr = jpeg.reduction(min_side), not jpeg.names_colours
        samples = jpeg.samples(reduction, convert=jpeg.names_colours, check=check)
        is_ybr |= model.startswith("YBR") and not jpeg.is_lossless
    elif syntax in (*uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes):
        samples = _by_imagecodecs(tags, _stream(tags, index), check)
    elif syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        samples = _by_pydicom(tags, element, index, check)
        is_ybr = model.startswith("YBR")
    else:
        name = syntax.name if syntax in uid.AllTransferSyntaxes else "private"
        raise BadPhoto(
            f"this DICOM compression ({name}) is not read: export it uncompressed, "
            "or as JPEG, JPEG-LS or JPEG 2000"
        )
    if model == "PALETTE COLOR":
        rgb = colours.to_rgb8(apply_color_lut(np.atleast_3d(samples)[..., 0], tags))
        colours.check_palette(rgb)
        return rgb, reduction
    rgb = colours.to_rgb8(samples)
    if may_be_ybr and colours.holds_ybr(rgb, claimed=is_ybr):
        colours.convert_ybr(rgb)
    return rgb, reduction


def _stream(tags: FileDataset, index: int) -> bytes:
    source: Any = tags.buffer
    return get_frame(source, index, number_of_frames=extent(tags)[2])


def _check_size(tags: FileDataset, width: int, height: int) -> None:
    if (width, height) != extent(tags)[:2]:
        raise BadPhoto("its DICOM header and its picture differ in size: export it again")


def _by_imagecodecs(tags: FileDataset, stream: bytes, check: bool) -> Array:
    import imagecodecs

    if tags.file_meta.TransferSyntaxUID in uid.JPEGLSTransferSyntaxes:
        shape = imagecodecs.jpegls_info(stream)["shape"]
        _check_size(tags, shape[1], shape[0])
        return imagecodecs.jpegls_decode(stream)
    shape = imagecodecs.jpeg2k_info(stream)["shape"]
    _check_size(tags, shape[1], shape[0])
    if check:
        incomplete.check_container(stream)
    return imagecodecs.jpeg2k_decode(stream)


def _by_pydicom(tags: FileDataset, element: bytes, index: int, check: bool) -> Array:
    syntax = tags.file_meta.TransferSyntaxUID
    source: Any = tags.buffer
    options = as_pixel_options(tags, pixel_keyword="PixelData", correct_unused_bits=False)
    if syntax.is_encapsulated:
        if check:
            incomplete.check_coded(_stream(tags, index))
    else:
        length = int.from_bytes(element[-4:], "little" if syntax.is_little_endian else "big")
        source = memoryview(source.getvalue())[source.tell() :][:length]
        options |= {"view_only": True, "pixel_vr": "OW" if element[4:6] == b"OW" else "OB"}
        is_whole = 8 * length >= 3 * math.prod(extent(tags)) * tags.BitsAllocated
        if tags.PhotometricInterpretation == "YBR_FULL_422":
            options["view_only"] = False
            if is_whole:  # The tag was left over when a JPEG was decompressed.
                options["photometric_interpretation"] = "YBR_FULL"
    samples = np.asarray(get_decoder(syntax).as_array(source, index=index, raw=True, **options)[0])
    if samples.dtype.kind == "u" and int(samples.max()) >> tags.BitsStored:
        samples = samples & (2**tags.BitsStored - 1)  # Old files keep overlays in the spare bits.
    if check and not syntax.is_encapsulated:
        planar = bool(tags.get("PlanarConfiguration"))
        incomplete.check_uncompressed(samples, page=index, planar=planar)
    return samples
