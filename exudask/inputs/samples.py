"""The samples of a picture that Pillow has opened, each format by the decoder that suits it.

Pillow's own decoders keep only 8 of a colour's bits, pass over checksums, and hold four bytes
a pixel beside the result.
"""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageFile, TiffImagePlugin

from exudask.arrays import Array
from exudask.inputs import incomplete
from exudask.inputs.colours import STRIP
from exudask.inputs.jpeg import Jpeg
from exudask.inputs.pictures import orientation_of, turn

_UNCHECKED = ("JPEG2000", "WEBP", "AVIF", "HEIF")


def read_samples(image: ImageFile.ImageFile, data: bytes, *, check: bool) -> Array:
    """(y, x) or (y, x, channel) grey or RGB, with any alpha, at full depth and not yet turned."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return _tiff(image, data, check)
    if image.format in ("BMP", "PPM"):
        return _uncompressed(image, data, check)
    if check and image.format in _UNCHECKED:
        incomplete.check_container(data, image.info.values())
    if image.format == "PNG":
        from imagecodecs import png_decode

        return png_decode(data)
    if image.format == "JPEG2000" and image.mode in ("RGB", "RGBA"):
        from imagecodecs import jpeg2k_decode

        return jpeg2k_decode(data)
    return _by_pillow(image)


def _by_pillow(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    # In strips, since Pillow exports a whole picture through two more copies of it.
    samples = np.empty((image.height, image.width, len(mode)), np.uint8)
    for top in range(0, image.height, STRIP):
        strip = image.crop((0, top, image.width, min(image.height, top + STRIP)))
        samples[top : top + STRIP] = np.asarray(
            strip if strip.mode == mode else strip.convert(mode)
        )
    return samples


def _uncompressed(image: ImageFile.ImageFile, data: bytes, check: bool) -> Array:
    codec, _, offset, layout = image.tile[0]
    raw: Any = layout if codec == "raw" and isinstance(layout, tuple) else ("", 0, 1)
    order, stride, direction = raw
    if order in ("BGR", "BGRX"):
        shape = image.height, image.width, len(order)
        stored: Array = np.ndarray(shape, np.uint8, data, offset, (stride, len(order), 1))
        samples = cv2.cvtColor(stored, cv2.COLOR_BGR2RGB)
        if direction < 0:
            cv2.flip(samples, 0, samples)
    else:
        samples = _by_pillow(image)
    if check:
        written = samples
        if image.mode == "P":  # Its zeros may stand for any colour.
            written = samples * (np.asarray(image) > 0)[..., None]
        incomplete.check_uncompressed(written[::direction])
    return samples


def _tiff(image: TiffImagePlugin.TiffImageFile, data: bytes, check: bool) -> Array:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as file:
        page = file.pages[image.tell()].aspage()
        spans = list(zip(page.dataoffsets, page.databytecounts, strict=True))
        if check and not all(start and 0 < size <= len(data) - start for start, size in spans):
            raise ValueError("strips are missing")
        if check and page.compression == tifffile.COMPRESSION.JPEG:
            for start, size in spans:
                tables = (page.jpegtables or b"\xff\xd8\xff\xd9")[:-2]
                strip = Jpeg(tables + data[start + 2 : start + size])
                strip.samples(strip.reduction(1))
        if check and page.compression in (tifffile.COMPRESSION.LZW, tifffile.COMPRESSION.PACKBITS):
            for start, size in spans:
                incomplete.check_coded(data, start, start + size)
        is_planar = page.axes == "SYX"
        if page.photometric == tifffile.PHOTOMETRIC.RGB:
            if page.is_final:
                stored = np.dtype(page.dtype).newbyteorder(file.byteorder)
                samples: Array = np.ndarray(page.shape, stored, data, spans[0][0])
            else:
                samples = page.asarray(maxworkers=1, buffersize=2**22)
            samples = np.moveaxis(samples, 0, 2) if is_planar else samples
            samples = samples[..., : len(image.mode)]
        else:
            turned = orientation_of(image)  # Pillow turns a TIFF as it loads it.
            samples = turn(_by_pillow(image), {6: 8, 8: 6}.get(turned, turned))
        if check and page.compression == tifffile.COMPRESSION.NONE:
            tile = page.tilelength or 1
            incomplete.check_uncompressed(samples, page=image.tell(), planar=is_planar, tile=tile)
    return samples
