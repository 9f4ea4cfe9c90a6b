"""Damaged and half-copied files fail, and files that are only odd do not."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from exudask.errors import BadPhoto
from exudask.inputs.photos import decode
from tests.inputs.forms import (
    FILES,
    SURROUNDS,
    TEXTS,
    bordered,
    deep,
    dicom,
    jpeg,
    lossless,
    photograph,
    planar,
    saved,
    tiff,
)

# Grain, since a smooth picture compresses to almost nothing. The surround is exactly black.
CLEAN = photograph(side=360)
GRAIN = np.random.default_rng(0).normal(0, 3, CLEAN.shape)
RGB = np.where(CLEAN[..., :1] > 30, np.clip(CLEAN + GRAIN, 0, 255), 0).astype(np.uint8)


def zeroed(data, start, length=None):
    hole = len(data[start:][:length])
    return data[:start] + bytes(hole) + data[start + hole :]


DAMAGE = {
    "zeroed block": lambda data, at: zeroed(data, at, 4096),
    "zeroed tail": zeroed,
    "zeroed tail before the end marker": lambda data, at: zeroed(data, at)[:-2] + data[-2:],
    "early end marker": lambda data, at: data[:at] + b"\xff\xd9" + data[at + 2 :],
}
JPEGS = {
    "baseline": jpeg,
    "progressive": lambda rgb: jpeg(rgb, progressive=True),
    "with restarts": lambda rgb: jpeg(rgb, restart_marker_rows=1),
    "in TIFF": FILES["TIFF JPEG, subsampled"][0],
    "in DICOM": FILES["DICOM JPEG"][0],
    "16-bit in DICOM": lambda rgb: dicom([deep(rgb, 16)], "RGB", uid.JPEGLosslessSV1, lossless),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("form", JPEGS)
def test_a_damaged_jpeg_fails(form, damage):
    data = JPEGS[form](RGB)
    assert np.abs(decode(data).rgb.astype(int) - RGB).mean() < 4
    # A progressive file's last scan holds only the lowest bits, and may hide a hole.
    end = data.rindex(b"\xff\xda") if form == "progressive" else len(data) * 8 // 10
    for at in np.random.default_rng(0).integers(len(data) // 10, end, 8):
        with pytest.raises(BadPhoto, match="damaged"):
            decode(DAMAGE[damage](data, at), min_side=1)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_rare_sampling_is_read_and_checked(damage):
    file = Path(__file__).with_name("rare-sampling.jpg")  # By `cjpeg -sample 4x2`.
    data = file.read_bytes()
    assert np.array_equal(decode(data).rgb, Image.open(file))
    assert decode(data, min_side=100).rgb.shape == (110, 120, 3)
    with pytest.raises(BadPhoto, match=r"damaged|incomplete"):
        decode(DAMAGE[damage](data, 2000))


def before_scan(data, stray):
    return data.replace(b"\xff\xda", stray + b"\xff\xda", 1)


ODDITIES = {
    "bytes after the end": lambda data: data + b"camera notes \xff\xd8\xff" + bytes(9000),
    "padding before the end": lambda data: data[:-2] + bytes(700) + data[-2:],
    "fill before the end": lambda data: data[:-2] + b"\xff" * 30 + data[-2:],
    "no end marker": lambda data: data[:-2],
    "bytes between segments": lambda data: before_scan(data, b"\0\0stray"),
    "a future JFIF": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\3"),
    "a bad profile segment": lambda data: before_scan(data, b"\xff\xe2\0\x12ICC_PROFILE\0\7\1ab"),
    "zeros in the scan's header": lambda data: data.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0", 1),
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_oddity_passes_and_hides_no_damage(oddity):
    for rows in range(300, 330, 3):
        data = jpeg(RGB[:rows])
        odd = ODDITIES[oddity](data)
        assert odd != data and np.array_equal(decode(odd).rgb, decode(data).rgb)
        with pytest.raises(BadPhoto, match="damaged"):
            decode(zeroed(odd, len(data) // 2, 4096))


UNCOMPRESSED = [
    "BMP",
    "PPM",
    "TIFF 16-bit",
    "TIFF planar",
    "TIFF tiled",
    "TIFF EXIF 8",
    "DICOM RGB",
    "DICOM RGB planar",
    "DICOM YBR",
]


@pytest.mark.parametrize("form", UNCOMPRESSED)
def test_a_half_copied_file_is_incomplete(form):
    for rgb in RGB, bordered(RGB, 15, 15, 90, 90)[0], RGB[80:250, 80:280]:
        data = FILES[form][0](rgb)
        decode(data)
        for share in (0.72, *np.random.default_rng(0).uniform(0.25, 0.78, 10)):
            with pytest.raises(BadPhoto, match="incomplete"):
                decode(zeroed(data, int(len(data) * share)))


def test_a_palettes_zeros_may_be_any_colour():
    data = FILES["BMP palette"][0](CLEAN)
    with pytest.raises(BadPhoto, match="incomplete"):
        decode(zeroed(data, len(data) * 72 // 100))


def test_a_copy_that_stops_between_rows_or_pages():
    data = dicom([RGB, RGB])
    half = zeroed(data, len(data) - RGB.size - RGB[240:].size)
    for index in (0, 1):
        with pytest.raises(BadPhoto, match="incomplete"):
            decode(half, index=index)


def test_a_download_with_a_gap():
    data = tiff(RGB)
    with pytest.raises(BadPhoto, match="incomplete"):
        decode(zeroed(data, len(data) - RGB[200:].size + 500, 30000))


@pytest.mark.parametrize(
    "form",
    ["PNG", "TIFF LZW", "WebP", "AVIF", "JPEG 2000", "DICOM JPEG 2000", "DICOM deflated"],
)
def test_a_half_copied_compressed_file_fails(form):
    data = FILES[form][0](RGB)
    for share in (0.3, 0.5, 0.72):
        with pytest.raises(BadPhoto, match=r"incomplete|damaged"):
            decode(zeroed(data, int(len(data) * share)))
    assert np.array_equal(decode(data + bytes(5000)).rgb, decode(data).rgb)


def test_black_borders_are_no_damage():
    pictures = [RGB, RGB[50:-50], RGB[40:-50], np.vstack([RGB, RGB])]
    pictures += [make(RGB)[0] for make in SURROUNDS.values()]
    pictures += [make(RGB) for make in TEXTS.values()]
    for picture in pictures:
        for rgb in (
            bordered(picture[:, :600], *each)[0]
            for each in [(40, 40, 0, 0), (0, 40, 30, 0), (70, 0, 0, 30)]
        ):
            for data in tiff(rgb), saved(rgb, "BMP"), planar(rgb), tiff(rgb, tile=(64, 64)):
                assert np.array_equal(decode(data).rgb, rgb)


@pytest.mark.parametrize("form", ["JPEG", "BMP", "DICOM JPEG"])
def test_a_damaged_file_in_a_store_can_still_be_shown(form):
    data = FILES[form][0](RGB)
    half = len(data) // 2
    damaged = zeroed(data, half, None if form == "BMP" else 4096)
    assert decode(damaged, check=False).rgb.shape == RGB.shape


def test_real_photographs_with_black_borders(data):
    for file in [*sorted(data.glob("hei-med/images/*"))[:5], *data.glob("idrid/*/*/*_16?.jpg")]:
        rgb = bordered(decode(file.read_bytes(), min_side=256).rgb, 90, 90, 0, 0)[0]
        for whole in tiff(rgb), planar(rgb), saved(rgb, "BMP"):
            decode(whole)
            with pytest.raises(BadPhoto, match="incomplete"):
                decode(zeroed(whole, len(whole) * 72 // 100))
