"""One generated photograph, in every form that an archive may hold it."""

import io
from functools import cache

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import Image, ImageDraw, ImageFont
from pydicom import uid
from pydicom.encaps import encapsulate

from exudask.retina.synthetic import synthetic_photo

PATIENT = "Okonkwo^Adaeze"


@cache
def photograph(clusters=3, side=720):
    """Cut off at top and bottom, so that no turn of it is the same shape."""
    rgb = synthetic_photo(1, clusters, bleeds=2 * clusters)[0]
    rgb = cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)
    return rgb[side // 24 : -side // 24].copy()


def saved(picture, kind, **options):
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def jpeg(picture, **options):
    return saved(picture, "JPEG", quality=95, **options)


def tiff(samples, **options):
    tifffile.imwrite(file := io.BytesIO(), samples, photometric="rgb", **options)
    return file.getvalue()


def planar(samples, **options):
    return tiff(np.moveaxis(samples, 2, 0), planarconfig="separate", **options)


def deep(rgb, bits):
    return np.rint(rgb * ((2**bits - 1) / 255)).astype(np.uint16)


def by_opencv(extension, samples, *options):
    return cv2.imencode(extension, samples[..., ::-1], options)[1].tobytes()


def sampled(rgb, factor):
    return by_opencv(".jpg", rgb, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor)


def lossless(samples):
    return imagecodecs.jpeg_encode(samples, lossless=True, bitspersample=8 * samples.itemsize)


def stored_as(rgb, orientation):
    """The pixels that a camera stores for an EXIF orientation, by the standard's table."""
    turned = rgb if orientation < 5 else rgb.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 6, 7) else 1
    columns = -1 if orientation in (2, 3, 7, 8) else 1
    return np.ascontiguousarray(turned[::rows, ::columns])


def oriented(rgb, orientation, kind="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {"quality": 95} if kind in ("JPEG", "AVIF") else {}
    return saved(stored_as(rgb, orientation), kind, exif=exif, **options)


def ybr(rgb):
    return np.asarray(Image.fromarray(rgb).convert("YCbCr"))


def dicom(frames, colours="RGB", syntax=uid.ExplicitVRLittleEndian, encode=None, **tags):
    rows, columns = frames[0].shape[:2]
    data = pydicom.Dataset()
    data.file_meta = pydicom.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax
    data.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    data.SOPInstanceUID = "1.2.3.4"
    data.PatientName, data.PatientID = PATIENT, "H0012345"
    data.Rows, data.Columns, data.NumberOfFrames = rows, columns, len(frames)
    data.PhotometricInterpretation = colours
    data.SamplesPerPixel = 3 if frames[0].ndim == 3 else 1
    data.BitsAllocated = data.BitsStored = 8 * frames[0].itemsize
    data.HighBit, data.PixelRepresentation, data.PlanarConfiguration = data.BitsStored - 1, 0, 0
    data.update(tags)
    if encode:
        data.PixelData = encapsulate([encode(frame) for frame in frames])
    else:
        planes = [np.moveaxis(f, 2, 0) if data.PlanarConfiguration else f for f in frames]
        data.PixelData = np.stack(planes).tobytes()
    data.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def without_preamble(file):
    """As old archives hold DICOM: the data set alone, after the preamble and the file's header."""
    return file[144 + int.from_bytes(file[140:144], "little") :]


def codestream(rgb, **options):
    return saved(rgb, "JPEG2000", no_jp2=True, **options)


def paletted(rgb, colours=256, method=Image.Quantize.MEDIANCUT):
    return Image.fromarray(rgb).quantize(colours, method)


def hidden_surround(rgb):
    alpha = np.where(rgb.max(2) > 8, 255, 0).astype(np.uint8)
    return np.dstack([np.where(alpha[..., None], rgb, np.uint8([0, 200, 90])), alpha])


#: For each form, how to make it, and the mean error in 8-bit levels that its codec may add.
FILES = {
    "JPEG": (jpeg, 1.5),
    "JPEG progressive": (lambda rgb: jpeg(rgb, progressive=True), 1.5),
    "JPEG CMYK": (lambda rgb: jpeg(Image.fromarray(rgb).convert("CMYK")), 1.5),
    "JPEG with broken EXIF": (
        lambda rgb: jpeg(rgb, exif=b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\1"),
        1.5,
    ),
    "JPEG 4:1:1": (lambda rgb: sampled(rgb, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_411), 2),
    "JPEG 4:4:0": (lambda rgb: sampled(rgb, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440), 1.5),
    "JPEG lossless": (lossless, 0),
    "JPEG with a trailer": (lambda rgb: jpeg(rgb) + bytes(500), 1.5),
    **{f"JPEG EXIF {n}": (lambda rgb, n=n: oriented(rgb, n), 1.5) for n in range(2, 9)},
    "PNG": (lambda rgb: saved(rgb, "PNG", compress_level=1), 0),
    "PNG EXIF 6": (lambda rgb: oriented(rgb, 6, "PNG"), 0),
    "PNG alpha": (lambda rgb: saved(hidden_surround(rgb), "PNG", compress_level=1), 0.3),
    "PNG palette": (lambda rgb: saved(paletted(rgb), "PNG"), 2),
    "PNG 16-bit": (lambda rgb: by_opencv(".png", deep(rgb, 16)), 0),
    "PNG 12 bits in 16": (lambda rgb: by_opencv(".png", deep(rgb, 12)), 0),
    "TIFF LZW": (lambda rgb: saved(rgb, "TIFF", compression="tiff_lzw"), 0),
    "TIFF EXIF 8": (lambda rgb: oriented(rgb, 8, "TIFF"), 0),
    "TIFF planar": (lambda rgb: planar(rgb), 0),
    "TIFF planar 16-bit": (lambda rgb: planar(deep(rgb, 16)), 0),
    "TIFF planar 12 bits, LZW": (lambda rgb: planar(deep(rgb, 12), compression="lzw"), 0),
    "TIFF tiled": (lambda rgb: tiff(rgb, tile=(32, 32)), 0),
    "TIFF JPEG": (lambda rgb: saved(rgb, "TIFF", compression="jpeg", quality=95), 1.5),
    "TIFF JPEG, subsampled": (lambda rgb: tiff(rgb, compression="jpeg"), 1.5),
    "TIFF CMYK, turned": (
        lambda rgb: saved(
            Image.fromarray(stored_as(rgb, 6)).convert("CMYK"), "TIFF", tiffinfo={274: 6}
        ),
        0,
    ),
    "TIFF 16-bit": (lambda rgb: tiff(deep(rgb, 16)), 0),
    "TIFF 12 bits in 16": (lambda rgb: tiff(deep(rgb, 12)), 0),
    "TIFF 12 bits, LZW": (lambda rgb: by_opencv(".tif", deep(rgb, 12)), 0),
    "TIFF 12 bits, big-endian": (lambda rgb: tiff(deep(rgb, 12), byteorder=">"), 0),
    "TIFF 12 bits, with alpha": (
        lambda rgb: tiff(deep(np.dstack([rgb, np.full(rgb.shape[:2], 255)]), 12), extrasamples=[2]),
        0,
    ),
    "TIFF 12 bits, turned": (
        lambda rgb: tiff(deep(stored_as(rgb, 6), 12), extratags=[(274, "H", 1, 6)]),
        0,
    ),
    "TIFF 8 bits in 16": (lambda rgb: tiff(deep(rgb, 8)), 0),
    "BMP": (lambda rgb: saved(rgb, "BMP"), 0),
    "BMP 32-bit": (lambda rgb: saved(Image.fromarray(rgb).convert("RGBA"), "BMP"), 0),
    "BMP palette": (lambda rgb: saved(paletted(rgb), "BMP"), 2),
    "AVIF": (lambda rgb: saved(rgb, "AVIF", quality=90, speed=10), 1.5),
    "AVIF turned": (lambda rgb: oriented(rgb, 6, "AVIF"), 1.5),
    "JPEG 2000 12 bits in 16": (lambda rgb: imagecodecs.jpeg2k_encode(deep(rgb, 12)), 0),
    "PPM": (lambda rgb: saved(rgb, "PPM"), 0),
    "WebP": (lambda rgb: saved(rgb, "WEBP", quality=95, method=0), 1.5),
    "JPEG 2000": (lambda rgb: saved(rgb, "JPEG2000"), 0),
    "DICOM RGB": (lambda rgb: dicom([rgb]), 0),
    "DICOM RGB planar": (lambda rgb: dicom([rgb], PlanarConfiguration=1), 0),
    "DICOM YBR": (lambda rgb: dicom([ybr(rgb)], "YBR_FULL"), 1.2),
    "DICOM YBR planar": (lambda rgb: dicom([ybr(rgb)], "YBR_FULL", PlanarConfiguration=1), 1.2),
    "DICOM 12 bits": (lambda rgb: dicom([deep(rgb, 12)], BitsStored=12, HighBit=11), 0),
    "DICOM deflated": (lambda rgb: dicom([rgb], syntax=uid.DeflatedExplicitVRLittleEndian), 0),
    "DICOM without preamble": (
        lambda rgb: without_preamble(dicom([rgb], syntax=uid.ImplicitVRLittleEndian)),
        0,
    ),
    "DICOM JPEG": (lambda rgb: dicom([rgb], "YBR_FULL_422", uid.JPEGBaseline8Bit, jpeg), 1.5),
    "DICOM JPEG mislabelled RGB": (
        lambda rgb: dicom([rgb], "RGB", uid.JPEGBaseline8Bit, jpeg),
        1.5,
    ),
    "DICOM JPEG kept in RGB": (
        lambda rgb: dicom([rgb], "RGB", uid.JPEGBaseline8Bit, lambda f: jpeg(f, keep_rgb=True)),
        1.5,
    ),
    "DICOM JPEG 2000": (lambda rgb: dicom([rgb], "RGB", uid.JPEG2000Lossless, codestream), 0),
    "DICOM JPEG 2000 16-bit": (
        lambda rgb: dicom(
            [deep(rgb, 16)], "YBR_RCT", uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode
        ),
        0,
    ),
    "DICOM JPEG 2000 high-throughput": (
        lambda rgb: dicom([rgb], "YBR_RCT", uid.HTJ2KLossless, imagecodecs.htj2k_encode),
        0,
    ),
    "DICOM RGB tagged YBR": (lambda rgb: dicom([rgb], "YBR_FULL_422"), 0),
    "DICOM YBR tagged RGB": (lambda rgb: dicom([ybr(rgb)]), 1.2),
    "DICOM lossless RGB tagged YBR": (
        lambda rgb: dicom([rgb], "YBR_FULL", uid.JPEGLosslessSV1, lossless),
        0,
    ),
    "DICOM JPEG 2000 YBR": (
        lambda rgb: dicom([rgb], "YBR_RCT", uid.JPEG2000Lossless, lambda f: codestream(f, mct=1)),
        0,
    ),
}


def on_ground(rgb, ground):
    """The photograph with its black surround replaced."""
    lit = cv2.erode((rgb[..., 0] > 40).view(np.uint8), np.ones((3, 3))).astype(np.float32)
    opacity = cv2.GaussianBlur(lit, (0, 0), 0.6)[..., None]
    return np.clip(rgb * opacity + np.asarray(ground) * (1 - opacity), 0, 255).astype(np.uint8)


def noisy(rgb, level):
    return on_ground(rgb, np.random.default_rng(0).normal(level, 5, rgb.shape))


def bordered(rgb, top, bottom, left, right, level=0):
    return np.pad(rgb, ((top, bottom), (left, right), (0, 0)), constant_values=level), (left, top)


def lettered(rgb, text, place, colour=(255, 255, 255), size=0.035, box=None):
    image = Image.fromarray(rgb)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(size * len(rgb))
    corner = (place[0] * image.width, place[1] * image.height)
    if box is not None:
        left, top, right, bottom = draw.textbbox(corner, text, font)
        draw.rectangle((left - 6, top - 6, right + 6, bottom + 6), box)
    draw.text(corner, text, colour, font)
    return np.asarray(image)


def notched(rgb):
    width = rgb.shape[1]
    tip = np.array([(0.8, 0.15), (0.885, 0.095), (0.85, 0.2)]) * width
    return cv2.fillConvexPoly(rgb.copy(), tip.astype(np.int32), (170, 70, 50))


#: For each surround, the picture, and where in it the clean photograph's corner lies.
SURROUNDS = {
    "grey": lambda rgb: (on_ground(rgb, 128), (0, 0)),
    "dark grey": lambda rgb: (on_ground(rgb, 40), (0, 0)),
    "white": lambda rgb: (on_ground(rgb, 255), (0, 0)),
    "cream": lambda rgb: (on_ground(rgb, (250, 244, 228)), (0, 0)),
    "blue": lambda rgb: (on_ground(rgb, (10, 20, 70)), (0, 0)),
    "noisy black": lambda rgb: (noisy(rgb, 10), (0, 0)),
    "noisy grey": lambda rgb: (noisy(rgb, 120), (0, 0)),
    "shaded": lambda rgb: (on_ground(rgb, np.linspace(60, 180, rgb.shape[1])[:, None]), (0, 0)),
    "uneven borders": lambda rgb: bordered(rgb, 10, 250, 400, 35),
    "very wide borders": lambda rgb: bordered(rgb, 900, 300, 200, 1700),
    "wide white borders": lambda rgb: bordered(on_ground(rgb, 255), 700, 300, 200, 1500, 255),
    "black on a white page": lambda rgb: bordered(rgb, 60, 200, 300, 30, 255),
    "cut off": lambda rgb: (rgb[70:-70], (0, -70)),
    "notch": lambda rgb: (notched(rgb), (0, 0)),
    "text in a corner": lambda rgb: (lettered(rgb, "OD\n45°", (0.01, 0.01)), (0, 0)),
}

TEXTS = {
    "across the rim": lambda rgb: lettered(rgb, "SMITH J 1961-04-02", (0.01, 0.16)),
    "inside": lambda rgb: lettered(rgb, "Patient: jane doe, right eye", (0.35, 0.8)),
    "two lines": lambda rgb: lettered(rgb, "ID 004217\n2024/03/09 14:22", (0.4, 0.08)),
    "one letter": lambda rgb: lettered(rgb, "R", (0.8, 0.3), size=0.05),
    "small": lambda rgb: lettered(rgb, "2024-03-09 14:22:31", (0.4, 0.88), size=0.02),
    "large": lambda rgb: lettered(rgb, "OS 12:30", (0.4, 0.1), size=0.08),
    "yellow": lambda rgb: lettered(rgb, "OD 45° FLASH 3", (0.4, 0.8), (255, 255, 0)),
    "pale yellow": lambda rgb: lettered(rgb, "SMITH J 1961", (0.4, 0.8), (255, 225, 110)),
    "grey": lambda rgb: lettered(rgb, "SMITH J 1961", (0.4, 0.8), (210, 210, 210)),
    "green": lambda rgb: lettered(rgb, "OD", (0.7, 0.75), (0, 255, 0)),
    "black": lambda rgb: lettered(rgb, "SMITH J 1961", (0.4, 0.8), (0, 0, 0)),
    "in a white box": lambda rgb: lettered(rgb, "ID 0042", (0.5, 0.8), "black", box="white"),
    "in a box across the rim": lambda rgb: lettered(
        rgb, "ID 004217 OD", (0.02, 0.15), "black", box="white"
    ),
}
