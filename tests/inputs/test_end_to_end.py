"""Whatever form a photograph comes in, the default method gives the clean file's result."""

from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image

import exudask
from tests.inputs.forms import FILES, SURROUNDS, TEXTS, dicom, paletted, photograph, saved
from tests.support import put

RGB = photograph()
# The decoders' own tests show that the other forms give these same pixels.
FORMS = [
    "JPEG progressive",
    "JPEG CMYK",
    "JPEG EXIF 6",
    "PNG alpha",
    "PNG palette",
    "TIFF 12 bits in 16",
    "WebP",
    "DICOM YBR planar",
    "DICOM JPEG",
    "DICOM JPEG 2000",
]


@cache
def clean():
    result = exudask.detect(RGB)
    assert result.exudates_found
    return result


def overlap(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def test_every_form_of_file(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for number, form in enumerate(FORMS):
        (folder / (form + ("", ".JPG", ".png")[number % 3])).write_bytes(FILES[form][0](RGB))
    (folder / "two.dcm").write_bytes(dicom([RGB, RGB], ImageLaterality="R"))
    exudask.screen([folder], tmp_path / "store")
    table = exudask.open(tmp_path / "store").table
    assert len(table) == len(FORMS) + 2
    assert set(zip(table.status, table.exudates_found, table.height, table.width, strict=True)) == {
        ("ok", True, *RGB.shape[:2])
    }
    assert table.exudate_pixels.tolist() == pytest.approx([clean().exudate_pixels] * 12, rel=0.2)
    assert table.disc_x.tolist() == pytest.approx([clean().disc_x] * 12, abs=8)


@pytest.mark.parametrize(
    "surround", ["white", "noisy grey", "cream", "black on a white page", "notch"]
)
def test_surrounds(surround):
    picture, (left, top) = SURROUNDS[surround](RGB)
    mask = exudask.detect(picture).mask
    inside = mask[top : top + RGB.shape[0], left : left + RGB.shape[1]]
    assert inside.sum() == mask.sum() and overlap(inside, clean().mask) > 0.85


@pytest.mark.parametrize(
    "text", ["across the rim", "two lines", "yellow", "in a box across the rim"]
)
def test_text_never_becomes_a_lesion(text):
    result = exudask.detect(TEXTS[text](photograph(0)))
    assert (result.status, result.exudates_found) == ("ok", False)


@pytest.mark.parametrize("seed", range(3))
def test_flipping_and_rescaling(seed):
    scale, axis = np.random.default_rng(seed).uniform(0.8, 2.5), seed - 1
    changed = cv2.flip(
        cv2.resize(RGB, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC), axis
    )
    result = exudask.detect(changed)
    back = cv2.resize(cv2.flip(result.mask.astype(np.float32), axis), RGB.shape[1::-1]) > 0.5
    assert overlap(back, clean().mask) > 0.75
    disc_x = (result.disc_x if axis == 0 else changed.shape[1] - 1 - result.disc_x) / scale
    assert disc_x == pytest.approx(clean().disc_x, abs=8)


def test_a_coarse_palette_is_refused_since_its_bands_would_be_outlined(tmp_path):
    coarse = {
        "few.png": saved(paletted(RGB, 64), "PNG"),
        "octree.gif": saved(paletted(RGB, method=Image.Quantize.FASTOCTREE), "GIF"),
        "web.bmp": saved(Image.fromarray(RGB).convert("P"), "BMP"),
    }
    files = [put(tmp_path / "in" / name, content) for name, content in coarse.items()]
    assert exudask.screen(files, tmp_path / "store").failed == 3
    assert exudask.open(tmp_path / "store").table.reason.str.contains("too few colours").all()
